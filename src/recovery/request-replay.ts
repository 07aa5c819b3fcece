// A request replay is a new entry in the log.
import type { Env } from "../env";
import { findRequest } from "../history/find";
import { replayTargets } from "../history/names";
import { checkMethod, checkSender, markAdmitted } from "../ingress/admit";
import { sourceOf } from "../ingress/source-cache";
import { wakeReaders } from "../ingress/wake";
import { isoTime } from "../model/common";
import { newRequestId } from "../model/ids";
import type { HeaderMap } from "../model/message";
import type { RequestRetry, RequestRetryInput } from "../model/recovery";
import { Refusal } from "../model/refusal";
import type { RetryKind } from "../model/vocabulary";
import { chunksOf } from "../runtime/chunks";
import { erasedAmong, noneErased } from "../store/erasures";
import type { RequestFacet } from "../store/facets";
import type { Alongside } from "../store/idempotency";
import {
  APPEND_BYTES,
  type Appended,
  append,
  detailOf,
  type Entry,
  type RequestDetail,
  type RequestRow,
  readRequests,
} from "../store/log";
import {
  BodyGone,
  bodyKey,
  headOf,
  type Payload,
  type StoredHead,
  storePayload,
  weightOf,
  withMessage,
} from "../store/payloads";
import { unseal } from "../store/sealing";
import { SOURCE_COLUMNS, type SourceRow } from "../store/source-settings";
import { all, allOf, among, type Sql, sql } from "../store/sql";
import { beingErased } from "./erase";

export interface ReplayOptions {
  id: string;
  kind: RetryKind;
  operationId?: string;
  connectionIds?: string[];
}

const gone = (): Refusal =>
  new Refusal(409, "payload_unavailable", "The request's body is not stored.");

export async function loadSources(db: D1Database, ids: string[]): Promise<Map<string, SourceRow>> {
  const rows = await all<SourceRow>(
    db,
    sql`SELECT ${SOURCE_COLUMNS} FROM sources WHERE id IN ${among([...new Set(ids)])}`,
  );
  return new Map(rows.map((row) => [row.id, row]));
}

/** Checks a rejected request against its source's present settings, as of the time it arrived. */
function readmit(
  env: Env,
  request: RequestRow & Payload,
  row: SourceRow,
  key: string,
): Promise<Payload> {
  const source = sourceOf(env, row);
  return withMessage(
    env,
    request,
    async ({ body }, { method, path, query, hops, secret, credentials, headers: stored }) => {
      const headers = { ...stored, ...(credentials ? unseal<HeaderMap>(env, credentials) : {}) };
      const url = detailOf(request).url ?? "";
      const inbound = { method, path, query, headers, body, url, receivedAt: request.ingested_at };
      const objection = checkMethod(source, method) ?? (await checkSender(env, source, inbound));
      if (objection)
        throw new Refusal(
          409,
          objection.cause.toLowerCase(),
          `The source still rejects this request: ${objection.message}.`,
        );
      const head: StoredHead = { method, path, query, headers: { ...stored }, hops, secret };
      // What was a credential when it arrived stays out of the clear, whatever the source asks for now.
      for (const name of Object.keys(headers))
        if (headers[name] !== stored[name]) delete head.headers[name];
      markAdmitted(source, head);
      return storePayload(env, key, head, body);
    },
  );
}

/** The log entry that replays a request, or a Refusal thrown. A large body is shared, not copied. */
export async function replayOf(
  env: Env,
  request: RequestRow & Payload,
  source: SourceRow | undefined,
  options: ReplayOptions,
): Promise<Entry> {
  if (!source || source.deleted_at !== null)
    throw new Refusal(409, "source_deleted", "The request's source is deleted.");
  if (source.disabled_at !== null)
    throw new Refusal(409, "source_disabled", "The request's source is disabled. Enable it first.");
  if (headOf(request).form === "omitted") throw gone();
  const [status] = JSON.parse(request.facet) as RequestFacet;
  const { head, body, size, object_key } =
    status === "accepted"
      ? request
      : await readmit(env, request, source, bodyKey(options.id)).catch((error) => {
          throw error instanceof BodyGone ? gone() : error;
        });
  const payload = { head, body, size, object_key };
  return {
    ...payload,
    id: options.id,
    source_id: request.source_id,
    facet: JSON.stringify([
      "accepted",
      headOf(payload).verified ? 1 : 0,
      options.kind,
    ] satisfies RequestFacet),
    ingested_at: Date.now(),
    origin_seq: request.origin_seq ?? request.seq,
    operation_id: options.operationId,
    detail: JSON.stringify({
      parent_id: request.id,
      connection_ids: options.connectionIds,
    } satisfies RequestDetail),
  };
}

/**
 * Appends replays, if `condition` holds, except those whose originals are being erased. Nothing is
 * left of those, not even a body that was copied for them.
 */
export async function appendReplays(
  env: Env,
  entries: Entry[],
  condition?: Sql,
  alongside: (isAppended: Sql) => Sql[] = () => [],
): Promise<{ appended: Entry[]; readers: Appended["readers"] }> {
  if (entries.length === 0) return { appended: [], readers: [] };
  const origins = entries.map((entry) => entry.origin_seq as number);
  const mayAppend = allOf(condition, noneErased(among(origins)));
  const runs = chunksOf(entries, APPEND_BYTES, weightOf);
  const { readers } = await append(env.DB, runs, mayAppend, alongside(mayAppend));
  const erased = await erasedAmong(env.DB, origins);
  if (erased.size === 0) return { appended: entries, readers };
  const { gone = [], kept = [] } = Object.groupBy(entries, (entry) =>
    erased.has(entry.origin_seq as number) ? "gone" : "kept",
  );
  await env.BUCKET.delete(gone.map(({ id }) => bodyKey(id)));
  return appendReplays(env, kept, condition);
}

export async function retryRequest(
  env: Env,
  id: string,
  { connection_ids }: RequestRetryInput,
  alongside: Alongside,
): Promise<RequestRetry> {
  const { seq, owner } = await findRequest(env, id);
  const targets = connection_ids && (await replayTargets(env.DB, connection_ids, [owner]));
  const { value: [request] = [] } = await readRequests(env, [seq]).next();
  if (!request) throw gone();
  const source = (await loadSources(env.DB, [owner])).get(owner);
  const entry = await replayOf(env, request, source, {
    id: newRequestId(Date.now()),
    kind: "single",
    connectionIds: targets?.map((connection) => connection.id),
  });
  const answer: RequestRetry = {
    ok: true,
    queued: true,
    request_id: id,
    replay_request_id: entry.id,
    source_id: owner,
    replayed_at: isoTime(entry.ingested_at),
  };
  const { appended, readers } = await appendReplays(env, [entry], undefined, (isAppended) =>
    alongside(sql`iif(${isAppended}, ${JSON.stringify(answer)}, NULL)`),
  );
  if (appended.length === 0) throw beingErased();
  await wakeReaders(env, readers);
  return answer;
}
