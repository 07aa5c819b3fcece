// What each type of bulk operation does with some of its items. Every step is safe to repeat.
import { createHash } from "node:crypto";
import { connectionObject, type Env } from "../env";
import { givenKeys, type Key } from "../history/pages";
import { loadRequests } from "../history/records";
import { logError } from "../log";
import type { EventFilter } from "../model/history";
import { recordId } from "../model/ids";
import type { BulkType, FailedItem } from "../model/recovery";
import { Refusal } from "../model/refusal";
import { mapInParallel } from "../runtime/waiting";
import { isCurrent, type OperationRow, type StepResult } from "../store/bulk-operations";
import { isCovered } from "../store/coverage";
import { STATUS } from "../store/facets";
import { detailOf, type Entry, readRequests } from "../store/log";
import { allOf, among, raw, sql } from "../store/sql";
import { isOfEvents, skipsCovered, storedFilter } from "./bulk-filter";
import { cancelEvents } from "./cancel";
import { eraseRequests } from "./erase";
import {
  deliveriesOf,
  insertReplays,
  loadOriginals,
  type Original,
  obstacleTo,
} from "./event-replay";
import { appendReplays, loadSources, replayOf } from "./request-replay";

type Step = (
  env: Env,
  operation: OperationRow,
  keys: Key[],
) => Promise<StepResult & { /** Those that have something new. */ connectionIds?: string[] }>;

const GONE = "It is no longer stored.";
const PATIENCE_MS = 2000;

const eventId = ({ owner, seq }: Key): string => recordId("evt", owner, seq);

/** Null for a request that is no longer stored. */
export const idOfItem = async (env: Env, type: BulkType, key: Key): Promise<string | null> =>
  isOfEvents(type) ? eventId(key) : ((await loadRequests(env.DB, givenKeys([key])))[0]?.id ?? null);

const retryEvents: Step = async (env, operation, keys) => {
  const originals = await loadOriginals(env.DB, keys);
  const stored = new Set(originals.map(eventId));
  const failures: FailedItem[] = keys
    .map(eventId)
    .flatMap((id) => (stored.has(id) ? [] : { id, message: GONE }));
  const byDelivery = new Map<string, Original>();
  for (const original of originals.sort((a, b) => a.seq - b.seq)) {
    const obstacle = obstacleTo(original);
    const delivery = original.owner + original.origin;
    if (obstacle) failures.push({ id: eventId(original), message: obstacle.message });
    else if (!byDelivery.has(delivery)) byDelivery.set(delivery, original);
  }
  const chosen = [...byDelivery.values()];
  const ownReplays = sql`events own INDEXED BY events_origin WHERE own.operation_id = ${operation.id}`;
  const condition = allOf(
    isCurrent(operation),
    sql`NOT EXISTS (SELECT 1 FROM ${ownReplays} AND own.connection_id = c.id AND own.origin_seq = origin)`,
    skipsCovered(storedFilter(operation) as EventFilter) &&
      sql`NOT (e.${STATUS} = 'FAILED' AND ${isCovered(raw("c.id"), raw("origin"))})`,
  );
  return {
    writes: insertReplays(chosen, "bulk", operation.id, condition),
    done: sql`(SELECT count(*) FROM ${deliveriesOf(chosen).table} CROSS JOIN ${ownReplays}
      AND own.connection_id = o.key AND own.origin_seq = s.value AND own.parent_seq IN ${among(chosen.map(({ seq }) => seq))})`,
    failures,
    connectionIds: [...new Set(chosen.map(({ owner }) => owner))],
  };
};

/** The same for a request and its replays, so that an operation replays them once between them. */
function replayId({ id, created_at }: OperationRow, origin: number): string {
  const hash = createHash("sha256").update(`${id} ${origin}`).digest("hex");
  return `req_${created_at.toString(36)}${hash.slice(0, 20)}`;
}

const retryRequests: Step = async (env, operation, keys) => {
  const sources = await loadSources(
    env.DB,
    keys.map(({ owner }) => owner),
  );
  const connectionIds = storedFilter(operation).connection_ids;
  const woken = new Set<string>();
  const replays: [id: string, parentId?: string][] = [];
  const failures: FailedItem[] = [];
  for await (const requests of readRequests(
    env,
    keys.map(({ seq }) => seq),
  )) {
    const entries: Entry[] = [];
    for (const request of requests) {
      const id = replayId(operation, request.origin_seq ?? request.seq);
      const options = { id, kind: "bulk", operationId: operation.id, connectionIds } as const;
      try {
        entries.push(await replayOf(env, request, sources.get(request.source_id), options));
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        failures.push({ id: request.id, message: error.message });
      }
    }
    const { appended, readers } = await appendReplays(env, entries, isCurrent(operation));
    for (const entry of appended) replays.push([entry.id, detailOf(entry).parent_id]);
    for (const { connectionId } of readers) woken.add(connectionId);
  }
  while (replays.length + failures.length < keys.length) failures.push({ id: null, message: GONE });
  const done = sql`(SELECT count(*) FROM json_each(${JSON.stringify(replays)}) pair CROSS JOIN requests r
    ON r.id = pair.value ->> 0 AND r.detail ->> 'parent_id' = pair.value ->> 1)`;
  return { done, failures, connectionIds: [...woken] };
};

const cancel: Step = async (env, _operation, keys) => {
  const events = await cancelEvents(env, keys);
  const cancelled = new Set(events.flatMap(({ id, status }) => (status === "CANCELLED" ? id : [])));
  const message = "The event had finished, or was being sent.";
  const failures = keys.map(eventId).flatMap((id) => (cancelled.has(id) ? [] : { id, message }));
  return { done: cancelled.size, failures };
};

const erase: Step = async (env, _operation, keys) => {
  await eraseRequests(
    env,
    keys.map(({ seq }) => seq),
  );
  return { done: keys.length, failures: [] };
};

export const STEPS: Record<BulkType, Step> = {
  event_bulk_retry: retryEvents,
  event_bulk_cancel: cancel,
  request_bulk_retry: retryRequests,
  request_bulk_erase: erase,
};

/** Waiting for routing keeps an operation from running far ahead of it, and so of live traffic. */
export async function awaitRouting(env: Env, connectionIds: string[]): Promise<void> {
  await mapInParallel(connectionIds, (id) => connectionObject(env, id).catchUp(PATIENCE_MS)).catch(
    (error) => logError("bulk.wake_failed", error),
  );
}
