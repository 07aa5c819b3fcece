import { InvalidArgumentError } from "commander";

export function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535)
    throw new InvalidArgumentError("Give a port from 0 to 65535.");
  return Number(text);
}

/** The text for `addHelpText("after", ...)`. */
export const examples = (...lines: string[]): string =>
  `\nExamples:\n${lines.map((line) => `  fasthook ${line}`).join("\n")}`;
