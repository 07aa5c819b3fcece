import { runCourier } from "./delivery/couriers/courier";
import { type Env, objectNamed } from "./env";
import { receive, SOURCE_URL } from "./ingress/receive";
import { logError } from "./log";
import type { Ticket } from "./model/rpc/ticket";
import { UPKEEP_GROUPS } from "./model/rpc/upkeep-calls";
import { noteProbe } from "./store/queue-probe";

export { CourierObject } from "./delivery/couriers/courier-object";
export { DestinationObject } from "./delivery/destination-object";
export { RecorderObject } from "./delivery/recorder-object";
export { IngestObject } from "./ingress/ingest-object";
export { ConnectionObject } from "./routing/connection-object";
export { SearchIndexObject } from "./store/search/index-object";
export { UpkeepObject } from "./upkeep/upkeep-object";

// All but the path of a webhook is loaded on first use, which keeps start-up short.
export default {
  async fetch(request, env, ctx): Promise<Response> {
    const parts = SOURCE_URL.exec(request.url);
    if (parts) return receive(request, parts, env, ctx);
    return (await import("./api/app")).app.fetch(request, env, ctx);
  },

  /** Never throws: that would slow the Queue down, and upkeep picks up whatever is left undone. */
  async queue({ messages }, env): Promise<void> {
    for (const { body: ticket } of messages) {
      try {
        if (ticket.type === "courier") await runCourier(env, ticket.destinationId);
        else if (ticket.type === "probe") await noteProbe(env.DB, ticket.sentAt);
        else await (await import("./recovery/bulk-run")).runOperation(env, ticket.operationId);
      } catch (error) {
        logError("ticket.failed", error, { type: ticket.type });
      }
    }
  },

  /** Without `cron` it is a tick of the local runtime, where nothing is far from the database. */
  async scheduled({ cron }, env): Promise<void> {
    if (cron) {
      const objects = UPKEEP_GROUPS.map((group) => objectNamed(env, env.UPKEEP, group));
      return void (await Promise.all(objects.map((object) => object.ensureScheduled())));
    }
    const [{ CHORES }, { runEveryChore }] = await Promise.all([
      import("./upkeep/chores"),
      import("./upkeep/schedule"),
    ]);
    await runEveryChore(env, Object.assign({}, ...Object.values(CHORES)));
  },
} satisfies ExportedHandler<Env, Ticket>;
