import { type Env, numericVariable } from "../env";
import { logError } from "../log";
import { newRequestId } from "../model/ids";
import type { Body, HeaderMap } from "../model/message";
import { DAY_MS, REDACTED } from "../model/settings";
import type { RejectionCause } from "../model/vocabulary";
import { credentialHeaders, credentialInBody } from "../providers";
import { Batcher } from "../runtime/batcher";
import { chunksOf } from "../runtime/chunks";
import { within } from "../runtime/waiting";
import type { RequestFacet } from "../store/facets";
import { APPEND_BYTES, append, type Entry, type RequestDetail } from "../store/log";
import { bodyKey, type StoredHead, storePayload, weightOf } from "../store/payloads";
import { seal } from "../store/sealing";
import { isFull } from "../store/spool";
import { batch, rowsOf, run, sql } from "../store/sql";
import type { Source } from "./source-cache";

export interface Rejection {
  source: Source;
  cause: RejectionCause;
  message: string;
  head: StoredHead;
  /** Null when it was too large to read. */
  body: Body | null;
  url: string;
  receivedAt: number;
}

/** What a request takes besides its body. */
const OVERHEAD_BYTES = 1024;
const TIMEOUT_MS = 2000;
const FACET = JSON.stringify(["rejected", 0, null] satisfies RequestFacet);

const batcher = new Batcher<Rejection>({ maxBytes: APPEND_BYTES, lingerMs: 2 });
const bytesOf = ({ head, body }: Rejection): number =>
  Buffer.byteLength(body ?? "") + Math.max(JSON.stringify(head).length, OVERHEAD_BYTES);

/** Keeps a rejected request for inspection and replay. The sender was not told it is stored, so this may fail quietly. */
export async function recordRejection(
  env: Env,
  ctx: ExecutionContext,
  rejection: Rejection,
): Promise<void> {
  try {
    await within(
      TIMEOUT_MS,
      batcher.submit(ctx, rejection, bytesOf(rejection), (rejections) => store(env, rejections)),
    );
  } catch (error) {
    logError("ingress.rejection_not_recorded", error, { source_id: rejection.source.id });
  }
}

async function store(env: Env, rejections: Rejection[]): Promise<void> {
  const now = Date.now();
  const groups = [...Map.groupBy(rejections, ({ source }) => source.id)];
  const charges = await batch(
    env.DB,
    groups.map(([sourceId, group]) => {
      const bytes = group.reduce((sum, rejection) => sum + bytesOf(rejection), 0);
      return sql`INSERT INTO rejection_budgets (source_id, day, bytes, dropped)
        VALUES (${sourceId}, ${Math.floor(now / DAY_MS)}, ${bytes}, 0)
        ON CONFLICT DO UPDATE SET day = excluded.day,
          bytes = iif(day = excluded.day, bytes, 0) + excluded.bytes, dropped = iif(day = excluded.day, dropped, 0)
        RETURNING bytes - ${bytes} AS before`;
    }),
  );
  const budget = isFull(env, charges[0]?.meta.size_after ?? 0)
    ? 0
    : numericVariable(env, "REJECTED_BYTES_PER_DAY");
  const entries: Entry[] = [];
  for (const [position, [sourceId, group]] of groups.entries()) {
    let spent = rowsOf<{ before: number }>(charges[position])[0]?.before ?? 0;
    let dropped = 0;
    for (const rejection of group) {
      spent += bytesOf(rejection);
      if (spent <= budget) entries.push(await entryOf(env, rejection));
      else dropped++;
    }
    if (dropped === 0) continue;
    await run(
      env.DB,
      sql`UPDATE rejection_budgets SET dropped = dropped + ${dropped}, dropped_at = ${now} WHERE source_id = ${sourceId}`,
    );
  }
  if (entries.length > 0) await append(env.DB, chunksOf(entries, APPEND_BYTES, weightOf));
}

async function entryOf(env: Env, rejection: Rejection): Promise<Entry> {
  const { source, cause, message, body, url, receivedAt } = rejection;
  const id = newRequestId(receivedAt);
  const head: StoredHead = { ...rejection.head, headers: { ...rejection.head.headers } };
  if (body === null) head.form = "omitted";
  else if (source.auth && credentialInBody(source.auth)) head.secret = true;
  const credentials: HeaderMap = {};
  for (const name of source.auth ? credentialHeaders(source.auth) : []) {
    if (!Object.hasOwn(head.headers, name)) continue;
    credentials[name] = head.headers[name] as string;
    head.headers[name] = REDACTED;
  }
  if (Object.keys(credentials).length > 0) head.credentials = seal(env, credentials);
  const detail = JSON.stringify({ cause, message, url } satisfies RequestDetail);
  const payload = await storePayload(env, bodyKey(id), head, body ?? "");
  return { id, source_id: source.id, facet: FACET, ingested_at: receivedAt, detail, ...payload };
}
