// A request replay is a new entry in the log.
import type { Env } from "../env";
import { findRequest } from "../history/find";
import { replayTargets } from "../history/names";
import { checkMethod, checkSender, markAdmitted } from "../ingress/admit";
import { sourceOf } from "../ingress/source-cache";
import { wakeReaders } from "../ingress/wake";
import type { HeaderMap } from "../model/message";
import { Refusal } from "../model/refusal";
import type { Entry, Payload } from "../model/rpc/log-entry";
import { isoTime } from "../model/schemas/common";
import type { RequestRetry, RequestRetryInput } from "../model/schemas/recovery";
import { newRequestId } from "../model/syntax/ids";
import type { RetryKind } from "../model/vocabulary";
import type { Alongside } from "../store/idempotency";
import { type Appended, append } from "../store/log/append";
import { formatFacet } from "../store/log/entries";
import {
  BodyGone,
  bodyKey,
  headOf,
  type StoredHead,
  storePayload,
  withMessage,
} from "../store/payloads";
import { checkNoneErased, erasedAmong } from "../store/records/erasures";
import { loadPayloads } from "../store/records/payloads";
import type { RequestView } from "../store/records/subjects";
import { type Key, originOf, type RequestDetail } from "../store/records/types";
import { unseal } from "../store/sealing";
import { loadSources } from "../store/settings/routes";
import type { SourceRow } from "../store/settings/sources";
import type { Sql } from "../store/sql";
import { beingErased } from "./erase";

export interface ReplayOptions {
  id: string;
  kind: RetryKind;
  operationId?: string;
  connectionIds?: string[];
  newDeliveryId?: boolean;
  /** Its connections have never had it, so it is deduplicated as if it had just arrived then. */
  isBackfill?: boolean;
}

const gone = (): Refusal =>
  new Refusal(409, "payload_unavailable", "The request's body is not stored.");

/** Checks a rejected request against its source's present settings, as of the time it arrived. */
function readmit(
  env: Env,
  request: RequestView,
  payload: Payload,
  row: SourceRow,
  key: string,
): Promise<Payload> {
  const source = sourceOf(env, row);
  return withMessage(
    env,
    payload,
    async ({ body }, { method, path, query, hops, secret, credentials, headers: stored }) => {
      const headers = { ...stored, ...(credentials ? unseal<HeaderMap>(env, credentials) : {}) };
      const url = request.detail?.url ?? "";
      const inbound = { method, path, query, headers, body, url, receivedAt: request.ingested_at };
      const objection = checkMethod(source, method) ?? (await checkSender(env, source, inbound));
      if (objection)
        throw new Refusal(
          409,
          objection.cause.toLowerCase(),
          `The source still rejects this request: ${objection.message}.`,
        );
      const head: StoredHead = { method, path, query, headers: { ...stored }, hops, secret };
      // What was a credential when it arrived stays hidden, whatever the source asks for now.
      for (const name of Object.keys(headers))
        if (headers[name] !== stored[name]) delete head.headers[name];
      markAdmitted(source, head);
      return storePayload(env, key, head, body);
    },
  );
}

/**
 * The log entry that replays a request, or a Refusal thrown. A large body is shared, not copied.
 */
export async function replayOf(
  env: Env,
  request: RequestView,
  stored: Payload | null | undefined,
  source: SourceRow | undefined,
  options: ReplayOptions,
): Promise<Entry> {
  if (!source || source.deleted_at !== null)
    throw new Refusal(409, "source_deleted", "The request's source is deleted.");
  if (source.disabled_at !== null)
    throw new Refusal(409, "source_disabled", "The request's source is disabled. Enable it first.");
  if (!stored || headOf(stored).form === "omitted") throw gone();
  const wasRejected = request.status === "rejected";
  const { head, body, size, object_key } = wasRejected
    ? await readmit(env, request, stored, source, bodyKey(options.id)).catch((error) => {
        throw error instanceof BodyGone ? gone() : error;
      })
    : stored;
  const payload = { head, body, size, object_key };
  const verified = headOf(payload).verified === true;
  return {
    ...payload,
    id: options.id,
    source_id: request.owner,
    facet: formatFacet({ status: "accepted", verified, retry_kind: options.kind }),
    ingested_at: Date.now(),
    origin_seq: originOf(request),
    operation_id: options.operationId,
    detail: JSON.stringify({
      parent_id: request.id,
      connection_ids: options.connectionIds,
      received_at: wasRejected || options.isBackfill ? request.ingested_at : undefined,
      new_delivery_id: options.newDeliveryId || request.detail?.new_delivery_id,
    } satisfies RequestDetail),
  };
}

export const originOfEntry = (entry: Entry): Key => ({
  owner: entry.source_id,
  seq: entry.origin_seq as number,
});

/** Narrows the replays that are about to be appended, and adds statements to their transaction. */
export type Decision = (entries: Entry[]) => Promise<{ entries: Entry[]; statements: Sql[] }>;

/**
 * Appends replays, except those whose originals are being erased. Nothing is left of those, not
 * even a body that was copied for them. Safe to repeat.
 */
export async function appendReplays(
  env: Env,
  replays: Entry[],
  decide: Decision,
): Promise<{ erased: Entry[]; readers: Appended["readers"] }> {
  let erased: Entry[] = [];
  const { readers } = await append(env, replays, async (fresh) => {
    const isErased = await erasedAmong(env.DB, replays.map(originOfEntry));
    erased = replays.filter((entry) => isErased(originOfEntry(entry)));
    const { entries, statements } = await decide(fresh.filter((entry) => !erased.includes(entry)));
    return { entries, statements: [checkNoneErased(entries.map(originOfEntry)), ...statements] };
  });
  if (erased.length > 0) await env.BUCKET.delete(erased.map(({ id }) => bodyKey(id)));
  return { erased, readers };
}

export async function retryRequest(
  env: Env,
  id: string,
  { connection_ids, new_delivery_id }: RequestRetryInput,
  alongside: Alongside,
): Promise<RequestRetry> {
  const request = await findRequest(env, id);
  const { seq, owner } = request;
  const targets = connection_ids && (await replayTargets(env.DB, connection_ids, [owner]));
  const [payload] = await loadPayloads(env, [{ owner, request_seq: seq }]);
  const source = (await loadSources(env.DB, [owner])).get(owner);
  const entry = await replayOf(env, request, payload, source, {
    id: newRequestId(Date.now()),
    kind: "single",
    connectionIds: targets?.map((connection) => connection.id),
    newDeliveryId: new_delivery_id,
  });
  const answer: RequestRetry = {
    ok: true,
    queued: true,
    request_id: id,
    replay_request_id: entry.id,
    source_id: owner,
    replayed_at: isoTime(entry.ingested_at),
  };
  const { erased, readers } = await appendReplays(env, [entry], async (entries) => ({
    entries,
    statements: entries.length > 0 ? alongside(answer) : [],
  }));
  if (erased.length > 0) throw beingErased();
  await wakeReaders(env, readers);
  return answer;
}
