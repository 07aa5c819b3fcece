import type { Command } from "commander";
import { group, runs } from "../commands/define";

export function registerMcp(program: Command): void {
  const command = group(
    program,
    "mcp",
    "Serve tools to an AI assistant, over standard input and output",
    "mcp --profile prod",
  ).option("--allow-execute", "add the tools that retry an event and pause a connection");
  runs(command, async (client) =>
    (await import("./server")).serveMcp(client, command.opts().allowExecute === true),
  );
}
