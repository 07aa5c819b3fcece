import type { Command } from "commander";
import { group, runs } from "../commands/define";

export function registerTunnel(program: Command): void {
  const command = group(
    program,
    "tunnel",
    "Deliver a CLI destination's events to a local server",
    "destinations create --name laptop --type CLI",
    "tunnel --destination laptop --to 3000",
  )
    .option("--destination <destination>", "id or name; needed if there are several of type CLI")
    .option("--to <port|url>", "the local server", "3000");
  runs(command, async (client) => (await import("./tunnel")).runTunnel(client, command.opts()));
}
