// The bulk operations on requests, apart from what is particular to a backfill.
import { createHash } from "node:crypto";
import type { Env } from "../env";
import { slicesOf } from "../history/scan";
import { selectRequests } from "../history/selection";
import { Refusal } from "../model/refusal";
import type { Entry } from "../model/rpc/log-entry";
import type { RequestFilter } from "../model/schemas/history";
import type { FailedItem } from "../model/schemas/recovery";
import { checkCurrent, type OperationRow } from "../store/bulk-operations";
import { detailOf } from "../store/log/entries";
import {
  checkReplayCount,
  connectionsWith,
  originKeyOf,
  type RequestReplay,
  replaysOf,
  requestsAt,
} from "../store/records/find";
import { payloadRuns } from "../store/records/payloads";
import type { RequestView } from "../store/records/subjects";
import { type Key, originOf } from "../store/records/types";
import { loadSources } from "../store/settings/routes";
import { storedFilter } from "./bulk-filter";
import { type BulkKind, firstOfEachFamily, GONE, type Query } from "./bulk-kind";
import { eraseRequests } from "./erase";
import { appendReplays, replayOf } from "./request-replay";

/**
 * Those of the requests that are still to be replayed, given the replays that their families have.
 */
export type Need = (requests: RequestView[], replays: RequestReplay[]) => Promise<RequestView[]>;

export async function* matchingRequests(
  env: Env,
  { filter: { connection_ids: _targets, ...filter }, after }: Query,
  narrow: (requests: RequestView[]) => Promise<RequestView[]> | RequestView[],
): ReturnType<BulkKind["find"]> {
  const selection = await selectRequests(env, filter as RequestFilter);
  for await (const { views, next } of slicesOf(env, selection, { dir: "asc", after })) {
    yield { keys: await narrow(views), next };
  }
}

/** The same for a request and its replays, so that an operation replays them once between them. */
function replayId({ id, created_at }: OperationRow, request: RequestView): string {
  const hash = createHash("sha256").update(`${id} ${request.owner} ${originOf(request)}`);
  return `req_${created_at.toString(36)}${hash.digest("hex").slice(0, 20)}`;
}

/** Replays those of the requests for which there is still a `need` at the moment of writing. */
export async function replayRequests(
  env: Env,
  operation: OperationRow,
  keys: Key[],
  need: Need,
): ReturnType<BulkKind["step"]> {
  const stored = await requestsAt(env, keys);
  const failures: FailedItem[] = keys.slice(stored.length).map(() => ({ id: null, message: GONE }));
  const requests = stored.filter(firstOfEachFamily());
  const origins = requests.map(originKeyOf);
  const earlier = new Set((await replaysOf(env.DB, origins)).map(({ id }) => id));
  const left = requests.filter((request) => !earlier.has(replayId(operation, request)));
  const sources = await loadSources(
    env.DB,
    left.map(({ owner }) => owner),
  );
  const options = {
    kind: "bulk" as const,
    operationId: operation.id,
    connectionIds: storedFilter(operation).connection_ids,
    newDeliveryId: Boolean(operation.new_delivery_id),
    isBackfill: operation.type === "connection_backfill",
  };
  // An earlier try that appended replays may have broken off before it woke anyone.
  const source_id = requests.filter((request) => !left.includes(request)).map(({ owner }) => owner);
  const unwoken = source_id.length > 0 ? await connectionsWith(env.DB, { source_id }) : [];
  const woken = new Set(unwoken.map(({ id }) => id));
  const payloadKeys = left.map(({ owner, seq }) => ({ owner, request_seq: seq }));
  for await (const payloads of payloadRuns(env, payloadKeys)) {
    const run = left.splice(0, payloads.length);
    const entries: Entry[] = [];
    for (const [position, request] of run.entries()) {
      const own = { ...options, id: replayId(operation, request) };
      try {
        entries.push(
          await replayOf(env, request, payloads[position], sources.get(request.owner), own),
        );
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        failures.push({ id: request.id, message: error.message });
      }
    }
    const { erased, readers } = await appendReplays(env, entries, async (fresh) => {
      const families = run.map(originKeyOf);
      const replays = await replaysOf(env.DB, families);
      const needed = new Set((await need(run, replays)).map(({ id }) => id));
      return {
        entries: fresh.filter((entry) => needed.has(detailOf(entry).parent_id as string)),
        statements: [checkCurrent(operation), checkReplayCount(families, replays.length)],
      };
    });
    for (const entry of erased)
      failures.push({ id: detailOf(entry).parent_id ?? null, message: GONE });
    for (const { connectionId } of readers) woken.add(connectionId);
  }
  const parentOf = new Map(
    (await replaysOf(env.DB, origins)).map(({ id, parent_id }) => [id, parent_id]),
  );
  const done = requests.filter(
    (request) => parentOf.get(replayId(operation, request)) === request.id,
  );
  const failed = failures.filter(({ id }) => !done.some((request) => request.id === id));
  return { done: done.length, failures: failed, connectionIds: [...woken] };
}

/** Without chosen connections, a rejected request that a replay has let in needs no other. */
const notLetInYet =
  (connectionIds?: string[]): Need =>
  async (requests, replays) => {
    const letIn = new Set(replays.map(({ source_id, origin_seq }) => source_id + origin_seq));
    return requests.filter(
      ({ status, owner, seq }) => connectionIds || status === "accepted" || !letIn.has(owner + seq),
    );
  };

export const retryRequests: BulkKind = {
  sliceItems: 200,

  find(env, query) {
    const [isFirst, need] = [firstOfEachFamily(), notLetInYet(query.filter.connection_ids)];
    return matchingRequests(env, query, async (matches) => {
      const requests = matches.filter(isFirst);
      const rejected = requests.filter(({ status }) => status === "rejected");
      return need(requests, rejected.length > 0 ? await replaysOf(env.DB, rejected) : []);
    });
  },

  step: (env, operation, keys) =>
    replayRequests(env, operation, keys, notLetInYet(storedFilter(operation).connection_ids)),
};

export const erase: BulkKind = {
  sliceItems: 100,

  find: (env, query) => matchingRequests(env, query, (requests) => requests),

  async step(env, _operation, keys) {
    await eraseRequests(env, (await requestsAt(env, keys)).map(originKeyOf));
    return { done: keys.length, failures: [] };
  },
};
