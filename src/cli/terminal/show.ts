import type { Command } from "commander";
import type { Client } from "../client";
import { print, printJson, wantsTables } from "./output";
import type * as views from "./views";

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
