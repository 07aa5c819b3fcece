import { type Env, numericVariable } from "../env";
import { logError } from "../log";
import type { Body, HeaderMap } from "../model/message";
import type { Entry } from "../model/rpc/log-entry";
import { REDACTED } from "../model/settings";
import { newRequestId } from "../model/syntax/ids";
import type { RejectionCause } from "../model/vocabulary";
import { credentialHeaders, credentialInBody } from "../providers";
import { Batcher } from "../runtime/batcher";
import { within } from "../runtime/waiting";
import { APPEND_BYTES, append } from "../store/log/append";
import { formatFacet } from "../store/log/entries";
import { chargeRejections, noteDropped } from "../store/log/rejection-budgets";
import { isFull } from "../store/log/spool";
import { bodyKey, INLINE_BYTES, type StoredHead, storePayload } from "../store/payloads";
import type { RequestDetail } from "../store/records/types";
import { seal } from "../store/sealing";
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
const FACET = formatFacet({ status: "rejected", verified: false });

const batcher = new Batcher<Rejection>({ maxBytes: APPEND_BYTES });
const bytesOf = ({ head, body }: Rejection): number =>
  Buffer.byteLength(body ?? "") + Math.max(JSON.stringify(head).length, OVERHEAD_BYTES);

/** Keeps it for inspection and replay. The sender is not told so, and this may fail quietly. */
export async function recordRejection(
  env: Env,
  ctx: ExecutionContext,
  rejection: Rejection,
): Promise<void> {
  try {
    // A large body has its share of memory already.
    const bytes = Math.min(bytesOf(rejection), INLINE_BYTES);
    await within(
      TIMEOUT_MS,
      batcher.submit(ctx, rejection, bytes, (rejections) => store(env, rejections)),
    );
  } catch (error) {
    logError("ingress.rejection_not_recorded", error, { source_id: rejection.source.id });
  }
}

async function store(env: Env, rejections: Rejection[]): Promise<void> {
  const groups = [...Map.groupBy(rejections, ({ source }) => source.id)];
  const { before, databaseBytes } = await chargeRejections(
    env.DB,
    groups.map(([sourceId, group]) => ({
      sourceId,
      bytes: group.reduce((sum, rejection) => sum + bytesOf(rejection), 0),
    })),
  );
  const budget = isFull(env, databaseBytes) ? 0 : numericVariable(env, "REJECTED_BYTES_PER_DAY");
  const entries: Entry[] = [];
  for (const [position, [sourceId, group]] of groups.entries()) {
    let spent = before[position] ?? 0;
    let dropped = 0;
    for (const rejection of group) {
      spent += bytesOf(rejection);
      if (spent <= budget) entries.push(await entryOf(env, rejection));
      else dropped++;
    }
    if (dropped > 0) await noteDropped(env.DB, sourceId, dropped);
  }
  if (entries.length > 0) await append(env, entries);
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
