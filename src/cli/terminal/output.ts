import type { Command } from "commander";
import { stringifyJson } from "../../model/json";
import type { Client } from "../client";
import type * as views from "./views";

/** Control characters, and those that reorder or break a line. */
const UNSAFE = /[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

/** One line in which nothing can steer the terminal. The escapes are JSON's, so JSON stays valid. */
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

export type View = keyof typeof views;

/** The API's JSON when piped, and the named view of it on a terminal, which may look up names. */
export async function show(
  command: Command,
  value: unknown,
  view?: View,
  client?: Client,
): Promise<void> {
  const chosen = view ?? (command.optsWithGlobals().output === "table" ? "fields" : undefined);
  if (!chosen || !wantsTables(command)) return printJson(value);
  print(await (await import("./views"))[chosen](value as never, client as never));
}

/** Exact when piped. A terminal gets the text with its control characters escaped. */
export function printBytes(bytes: Buffer): void {
  if (process.stdout.isTTY) print(safeText(bytes.toString()));
  else process.stdout.write(bytes);
}
