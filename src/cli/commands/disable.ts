import type { Command } from "commander";
import { WAITING_STATUSES } from "../../model/vocabulary";
import { counted, warn } from "../terminal/output";
import { runs } from "./define";

/** Disabling a connection or a destination fails its waiting events, so this counts them first. */
export function addDisable(parent: Command, noun: "connection" | "destination"): void {
  const command = parent
    .command("disable <id>")
    .description("Disable one; its waiting events fail")
    .option("--yes", "do not ask, even if events wait");
  runs(command, async (client, id) => {
    const params = { id };
    const record = await client.GET(`/${noun}s/{id}`, { params });
    const query = { [`${noun}_id`]: record.id, status: WAITING_STATUSES.join() };
    const { count } = await client.GET("/events/count", { query });
    if (count > 0 && record.disabled_at === null) {
      const cost = `Disabling fails ${counted(count, "waiting event")}; pausing would keep them.`;
      if (command.opts().yes || !process.stdin.isTTY) warn(cost);
      else await (await import("../terminal/prompt")).confirm(`${cost} Disable it?`);
    }
    return client.POST(`/${noun}s/{id}/disable`, { params });
  });
}
