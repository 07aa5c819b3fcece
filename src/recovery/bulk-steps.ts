// What each type of bulk operation does with one slice. Every step is safe to repeat.
import { createHash } from "node:crypto";
import { connectionObject, type Env } from "../env";
import type { Key } from "../history/pages";
import { logError } from "../log";
import type { EventFilter } from "../model/history";
import type { BulkType } from "../model/recovery";
import { Refusal } from "../model/refusal";
import { chunksOf } from "../runtime/chunks";
import { mapInParallel } from "../runtime/waiting";
import { isCovered } from "../store/coverage";
import { STATUS } from "../store/facets";
import { APPEND_BYTES, append, type Entry, readRequests } from "../store/log";
import { weightOf } from "../store/payloads";
import { allOf, among, raw, type Sql, sql } from "../store/sql";
import { skipsCovered, storedFilter } from "./bulk-plan";
import type { OperationRow } from "./bulk-store";
import { cancelEvents } from "./cancel";
import { eraseRequests } from "./erase";
import {
  deliveriesOf,
  insertReplays,
  loadOriginals,
  type Original,
  obstacleTo,
} from "./event-replay";
import { loadSources, replayOf } from "./request-replay";

export interface SliceResult {
  /** Run in the transaction that counts the slice as done. */
  writes?: Sql[];
  /** Items that are neither done nor failed were skipped. */
  done: number | Sql;
  failed: number;
  failure?: string;
  /** Connections that have something new. */
  connectionIds?: string[];
}

/** `isCurrent` holds for as long as the slice is the operation's next, and the operation has not been cancelled. */
type Step = (
  env: Env,
  operation: OperationRow,
  keys: Key[],
  isCurrent: Sql,
) => Promise<SliceResult>;

const GONE = "It is no longer stored.";
const PATIENCE_MS = 2000;

const retryEvents: Step = async (env, operation, keys, isCurrent) => {
  const originals = await loadOriginals(env.DB, keys);
  const failures = originals.length < keys.length ? [GONE] : [];
  const byDelivery = new Map<string, Original>();
  let failed = keys.length - originals.length;
  for (const original of originals.sort((a, b) => a.seq - b.seq)) {
    const obstacle = obstacleTo(original);
    const delivery = original.owner + original.origin;
    if (obstacle) {
      failed++;
      failures.push(obstacle.message);
    } else if (!byDelivery.has(delivery)) byDelivery.set(delivery, original);
  }
  const chosen = [...byDelivery.values()];
  const ownReplays = sql`events own INDEXED BY events_origin WHERE own.operation_id = ${operation.id}`;
  const condition = allOf(
    isCurrent,
    sql`NOT EXISTS (SELECT 1 FROM ${ownReplays} AND own.connection_id = c.id AND own.origin_seq = origin)`,
    skipsCovered(storedFilter(operation) as EventFilter) &&
      sql`NOT (e.${STATUS} = 'FAILED' AND ${isCovered(raw("c.id"), raw("origin"))})`,
  );
  return {
    writes: insertReplays(chosen, "bulk", operation.id, condition),
    done: sql`(SELECT count(*) FROM ${deliveriesOf(chosen).table} CROSS JOIN ${ownReplays}
      AND own.connection_id = o.key AND own.origin_seq = s.value AND own.parent_seq IN ${among(chosen.map(({ seq }) => seq))})`,
    failed,
    failure: failures.at(-1),
    connectionIds: [...new Set(chosen.map(({ owner }) => owner))],
  };
};

const retryRequests: Step = async (env, operation, keys, isCurrent) => {
  const sources = await loadSources(
    env.DB,
    keys.map(({ owner }) => owner),
  );
  const connectionIds = storedFilter(operation).connection_ids;
  const woken = new Set<string>();
  const replays: [id: string, parentId: string][] = [];
  let [failed, failure] = [keys.length, GONE];
  for await (const requests of readRequests(
    env,
    keys.map(({ seq }) => seq),
  )) {
    const entries: Entry[] = [];
    for (const request of requests) {
      // The same for all members of a family, and an id is stored once.
      const hash = createHash("sha256")
        .update(`${operation.id} ${request.origin_seq ?? request.seq}`)
        .digest("hex");
      const id = `req_${operation.created_at.toString(36)}${hash.slice(0, 20)}`;
      try {
        entries.push(
          await replayOf(env, request, sources.get(request.source_id), {
            id,
            kind: "bulk",
            operationId: operation.id,
            connectionIds,
          }),
        );
        replays.push([id, request.id]);
        failed--;
      } catch (error) {
        if (!(error instanceof Refusal) || error.status !== 409) throw error;
        failure = error.message;
      }
    }
    if (entries.length === 0) continue;
    const { readers } = await append(env.DB, chunksOf(entries, APPEND_BYTES, weightOf), isCurrent);
    for (const { connectionId } of readers) woken.add(connectionId);
  }
  const done = sql`(SELECT count(*) FROM json_each(${JSON.stringify(replays)}) pair CROSS JOIN requests r
    ON r.id = pair.value ->> 0 AND r.detail ->> 'parent_id' = pair.value ->> 1)`;
  return { done, failed, failure: failed > 0 ? failure : undefined, connectionIds: [...woken] };
};

const cancel: Step = async (env, _operation, keys) => {
  const done = (await cancelEvents(env, keys)).filter(
    ({ status }) => status === "CANCELLED",
  ).length;
  const failed = keys.length - done;
  return {
    done,
    failed,
    failure: failed > 0 ? "The event had finished, or was being sent." : undefined,
  };
};

const erase: Step = async (env, _operation, keys) => {
  await eraseRequests(
    env,
    keys.map(({ seq }) => seq),
  );
  return { done: keys.length, failed: 0 };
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
