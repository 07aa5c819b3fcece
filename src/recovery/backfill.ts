// A backfill replays to one connection the requests of its source that it has not had: those for
// which it has no event, or only filtered ones. Whatever it has yet to route counts as had, be it
// an original or a replay, so a second backfill sends nothing however soon it follows.
import type { Env } from "../env";
import { originKeyOf, replaysOf, requestsAt } from "../store/records/find";
import { allViews } from "../store/records/list";
import { originOf } from "../store/records/types";
import { routeStates } from "../store/settings/routes";
import { type BulkFilter, storedFilter } from "./bulk-filter";
import type { BulkKind } from "./bulk-kind";
import { matchingRequests, type Need, replayRequests } from "./bulk-requests";
import { catchUp } from "./catch-up";
import { closureOf } from "./event-replay";

/** Refuses a connection that would send nothing. */
export async function backfillFilter(
  env: Env,
  connectionId: string,
  span: { from: number; to?: number },
): Promise<BulkFilter> {
  const route = (await routeStates(env.DB, [connectionId]))(connectionId);
  const closure = closureOf(route);
  if (closure) throw closure;
  // So that its cursor passes what came while it was disabled.
  await catchUp(env, route);
  const source_id = [route.source_id];
  return { ...span, source_id, status: ["accepted"], is_retry: false, connection_ids: [route.id] };
}

const missedBy =
  (env: Env, { connection_ids: [id = ""] = [] }: BulkFilter): Need =>
  async (requests, replays) => {
    // The cursor first: what is routed between the two reads then shows in one of them.
    const { routed_seq } = (await routeStates(env.DB, [id]))(id);
    const keys = requests.map(({ seq }) => ({ owner: id, seq }));
    const events = await allViews(env, { subject: "events", only: { keys } });
    const withEvent = new Set(events.map(({ seq }) => seq));
    const isUnrouted = ({ seq }: { seq: number }): boolean =>
      seq > routed_seq && !withEvent.has(seq);
    const unrouted = replays
      .filter(isUnrouted)
      .map(({ source_id, seq }) => ({ owner: source_id, seq }));
    const coming = (await requestsAt(env, unrouted)).filter(
      ({ detail }) => detail?.connection_ids?.includes(id) ?? true,
    );
    const passed = events.filter(({ ignored_reason }) => ignored_reason !== "filter");
    const had = new Set([...passed, ...coming].map(originOf));
    return requests.filter((request) => !had.has(request.seq) && !isUnrouted(request));
  };

export const backfill: BulkKind = {
  sliceItems: 200,

  find: (env, query) =>
    matchingRequests(env, query, async (requests) =>
      missedBy(env, query.filter)(requests, await replaysOf(env.DB, requests.map(originKeyOf))),
    ),

  async step(env, operation, keys) {
    const filter = storedFilter(operation);
    const [id = ""] = filter.connection_ids ?? [];
    const closure = closureOf((await routeStates(env.DB, [id]))(id));
    if (closure) throw closure;
    return replayRequests(env, operation, keys, missedBy(env, filter));
  },
};
