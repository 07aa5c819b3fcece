// The commands that send something again, other than by a bulk filter.
import type { Command } from "commander";
import { examples } from "../arguments";
import { FLAGS } from "../flags.static";
import { addOnceOptions, addWatchOption, startOperation } from "./bulk";
import { runs } from "./define";

export function addRetry(
  parent: Command,
  subject: "requests" | "events",
  description: string,
): void {
  const command = parent.command("retry <id>").description(description);
  const given = addOnceOptions(command, FLAGS[subject].retry);
  runs(command, async (client, id) =>
    client.request("POST", `/${subject}/{id}/retry`, { params: { id }, ...(await given()) }),
  );
}

export function addBackfill(connections: Command): void {
  const command = connections
    .command("backfill <id>")
    .description("Send it the requests that it missed, or that its filter dropped")
    .addHelpText("after", examples("connections backfill shop-to-app --from now-7d --watch"));
  const given = addOnceOptions(addWatchOption(command), FLAGS.backfill);
  runs(command, async (client, id) =>
    startOperation(command, client, "requests", "/connections/{id}/backfill", {
      params: { id },
      ...(await given()),
    }),
  );
}
