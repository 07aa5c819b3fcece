import type { Command } from "commander";
import { stringifyJson } from "../../model/syntax/json";

/** Control characters, and those that reorder or break a line. */
const UNSAFE = /[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

/**
 * One line in which nothing can steer the terminal. The escapes are JSON's, so JSON stays valid.
 */
export const safeLine = (text: string): string =>
  text.replace(
    UNSAFE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

export const safeText = (text: string): string => text.split("\n").map(safeLine).join("\n");

export const counted = (count: number, noun: string): string =>
  `${count} ${noun}${count === 1 ? "" : "s"}`;

export const print = (text: string): void => void process.stdout.write(`${text}\n`);
export const warn = (text: string): void => void process.stderr.write(`${safeText(text)}\n`);
export const printJson = (value: unknown): void => print(safeText(stringifyJson(value, 2)));

export function wantsTables(command: Command): boolean {
  const { output } = command.optsWithGlobals();
  return output ? output === "table" : process.stdout.isTTY === true;
}

/** Exact when piped. A terminal gets the text with its control characters escaped. */
export function printBytes(bytes: Buffer): void {
  if (process.stdout.isTTY) print(safeText(bytes.toString()));
  else process.stdout.write(bytes);
}
