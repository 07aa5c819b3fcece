// The syntax of `${NAME}`, `${NAME:-default}` and `${NAME:number}` in a routes file's text.

const REFERENCE = /\$\$\{|\$\{([A-Za-z_]\w*)(?::(text|number|boolean))?(?::-([^{}]*))?\}|\$\{/g;

export type VariableType = "text" | "number" | "boolean";

export interface Filled {
  text: string;
  /** Variables that are unset or empty. */
  unset: { name: string; hasDefault: boolean }[];
  /** Whether any of the text came from the environment. */
  usesEnvironment: boolean;
  isMalformed: boolean;
  /** Set if the text was one reference and nothing else. */
  whole?: { name: string; type?: VariableType };
}

export function fill(template: string): Filled {
  const found: Omit<Filled, "text"> = { unset: [], usesEnvironment: false, isMalformed: false };
  const replace = (
    match: string,
    name?: string,
    type?: VariableType,
    fallback?: string,
  ): string => {
    if (match === "$${") return "${";
    const isWhole = match === template;
    if (!name || (type && !isWhole)) found.isMalformed = true;
    if (!name) return match;
    if (isWhole) found.whole = { name, type };
    const value = Object.hasOwn(process.env, name) ? process.env[name] : undefined;
    if (value) found.usesEnvironment = true;
    else found.unset.push({ name, hasDefault: fallback !== undefined });
    return value || (fallback ?? match);
  };
  const text = template.replace(REFERENCE, replace);
  return { ...found, text };
}

/** A variable that is not set stays as it was written. */
export const fillLeniently = (template: string): string => fill(template).text;

/** Text as a routes file must spell it. */
export const escapeReferences = (text: string): string => text.replaceAll("${", () => "$${");

/** Letters, digits and underscores, and unlike any name taken so far. */
export function claimName(taken: Set<string>, text: string): string {
  const plain = text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/\W+/g, "_")
    .toUpperCase()
    .slice(0, 100);
  let name = plain;
  for (let suffix = 2; taken.has(name); suffix++) name = `${plain}_${suffix}`;
  taken.add(name);
  return name;
}
