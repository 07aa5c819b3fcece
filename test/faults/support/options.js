import { parseArgs } from "node:util";

/** Reads a script's flags, given their defaults. */
export function wholeNumberOptions(defaults) {
  const options = Object.fromEntries(
    Object.keys(defaults).map((name) => [name, { type: "string" }]),
  );
  const given = Object.entries(parseArgs({ options }).values).map(([name, value]) => {
    if (!/^[1-9]\d*$/.test(value))
      throw new Error(`--${name} must be a positive whole number, not "${value}".`);
    return [name, Number(value)];
  });
  return { ...defaults, ...Object.fromEntries(given) };
}
