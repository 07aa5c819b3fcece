import { type Command, Option } from "commander";
import type { Flag } from "./flags.static";
import { repeatable } from "./strict-command";

const PLACEHOLDERS = { boolean: "[true|false]", list: "<list>", value: "<value>" };

const spellings = (name: string): string[] => [...new Set([name.replaceAll("_", "-"), name])];

/**
 * Adds each flag in both spellings, and returns the function that reads those given, under the
 * API's names.
 */
export function addFlags(command: Command, flags: Flag[]): () => Record<string, string> {
  const given: Record<string, string> = {};
  for (const { name, kind, description } of flags) {
    for (const [index, spelling] of spellings(name).entries()) {
      const option = new Option(`--${spelling} ${PLACEHOLDERS[kind]}`, description);
      if (kind === "list") option.argParser(repeatable);
      command.addOption(option.hideHelp(index > 0));
      command.on(`option:${spelling}`, (value: string | null) => {
        given[name] =
          kind === "list" && name in given ? `${given[name]},${value}` : (value ?? "true");
      });
    }
  }
  return () => given;
}
