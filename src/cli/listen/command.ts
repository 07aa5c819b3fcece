import type { Command } from "commander";
import { group, runs } from "../commands/define";
import { wantsTables } from "../terminal/output";

export function registerListen(program: Command): void {
  const command = group(
    program,
    "listen",
    "Deliver sources' webhooks to a local port, for as long as this runs",
    "listen 3000 stripe",
    `listen 3000/webhooks stripe --filter '{"body":{"type":"invoice.paid"}}'`,
  )
    .argument("<port|url>", "the local server, with any path")
    .argument("[source...]", "ids or names; needed if there are several")
    .option("--filter <json>", "only the webhooks that match, as in a filter rule");
  runs(command, async (client, to, ...sources) => {
    const { listen } = await import("./listen");
    return listen(client, {
      to,
      sources,
      filter: command.opts().filter,
      asJson: !wantsTables(command),
    });
  });
}
