// Keeps the search index in step with the archive. Each archived chunk of requests is one document.

import { randomBytes } from "node:crypto";
import type { Env } from "../../env";
import { Refusal } from "../../model/refusal";
import type { Payload } from "../../model/rpc/log-entry";
import { inflatedSize } from "../../rules/body";
import { redactMessage } from "../../rules/redact";
import { indexTermsOf } from "../../rules/values";
import { splitByWeight } from "../../runtime/split";
import { itemsOf } from "../chunks/archive";
import type { ChunkRow } from "../chunks/chunk";
import { Conflict } from "../chunks/conflict";
import { chunkColumns } from "../chunks/locate";
import { BodyGone, withMessage } from "../payloads";
import { redactedFields } from "../settings/redacted-fields";
import { batch, first, run, type Sql, sql } from "../sql";
import { readState } from "../state";
import { INDEXED, indexObject, partOf, termsOf } from "./terms";

/** After an attempt that never ended. */
const RETRY_MS = 3_600_000;
/** What fits one parameter in an object's database. */
const MAX_TERMS = 170_000;
/** Bodies in R2, and inflated bytes. Reading more would take an invocation's whole time. */
const MAX_LARGE = { bodies: 500, bytes: 256 * 2 ** 20 };

async function searchKey(db: D1Database): Promise<string> {
  const key = await readState<string>(db, "search_key");
  if (key !== null) return key;
  const value = JSON.stringify(randomBytes(32).toString("hex"));
  await run(db, sql`INSERT OR IGNORE INTO state (key, value) VALUES ('search_key', ${value})`);
  return searchKey(db);
}

/** Null if there are too many to index. */
async function valuesIn(
  env: Env,
  chunk: ChunkRow,
): Promise<{ shown: string[]; redacted: string[] } | null> {
  const items = await itemsOf<"requests">(env, chunk, { payloads: true, width: 2 });
  const paths = (await redactedFields(env.DB)).get(chunk.owner);
  const values = new Set(items.map(({ record }) => record.id));
  const shown = paths ? new Set(values) : values;
  let [bodies, bytes] = [0, 0];
  for (const item of items) {
    const payload: Payload = JSON.parse(item.payload as string);
    if (payload.body === null) bodies++;
    if (values.size > MAX_TERMS || bodies > MAX_LARGE.bodies || bytes > MAX_LARGE.bytes)
      return null;
    try {
      await withMessage(env, payload, (message) => {
        bytes += inflatedSize(message);
        indexTermsOf(message, values);
        if (paths) indexTermsOf(redactMessage(message, paths), shown);
      });
    } catch (error) {
      // No search can see such a body either.
      if (!(error instanceof BodyGone || error instanceof Refusal)) throw error;
    }
  }
  const redacted = paths ? [...values.difference(shown)] : [];
  return shown.size + redacted.length > MAX_TERMS ? null : { shown: [...shown], redacted };
}

/** Indexes the oldest chunk that waits for it. Returns false if there is none. */
export async function indexNext(env: Env): Promise<boolean> {
  const chunk = await first<ChunkRow & { document: number }>(
    env.DB,
    sql`SELECT ${chunkColumns(false)} FROM chunks c INDEXED BY chunks_document
      WHERE c.document IS NOT NULL AND c.indexed IN (${INDEXED.PENDING}, ${INDEXED.STARTED})
        AND (c.indexed = ${INDEXED.PENDING} OR c.updated_at < ${Date.now() - RETRY_MS})
      ORDER BY c.indexed, c.document LIMIT 1`,
  );
  if (!chunk) return false;
  const { id, document } = chunk;
  const mark = (indexed: number): Sql =>
    sql`UPDATE chunks SET indexed = ${indexed}, updated_at = ${Date.now()}
      WHERE id = ${id} AND document = ${document}`;
  // Set first, so that a chunk that takes the invocation down does not hold up the others.
  await run(env.DB, mark(INDEXED.STARTED));
  try {
    const values = await valuesIn(env, chunk);
    if (!values) {
      await run(env.DB, mark(INDEXED.TOO_LARGE));
      return true;
    }
    const key = await searchKey(env.DB);
    const terms = [
      ...splitByWeight(values.shown, 10_000).flatMap((part) => termsOf(key, part)),
      ...splitByWeight(values.redacted, 10_000).flatMap((part) => termsOf(key, part, true)),
    ];
    await indexObject(env, key, partOf(document)).add(document, terms.join(" "));
    const [marked] = await batch(env.DB, [
      sql`${mark(INDEXED.DONE)} AND indexed = ${INDEXED.STARTED}`,
    ]);
    // It was erased or rewritten meanwhile, and its pending delete may have run already. Or its
    // source now redacts other fields, and it waits to be indexed again.
    if (marked?.meta.changes === 0) await forgetDocuments(env, [document]);
  } catch (error) {
    await run(env.DB, mark(INDEXED.PENDING));
    if (!(error instanceof Conflict)) throw error;
  }
  return true;
}

export async function forgetDocuments(env: Env, documents: number[]): Promise<void> {
  const key = documents.length > 0 && (await readState<string>(env.DB, "search_key"));
  if (!key) return;
  for (const [part, own] of Map.groupBy(documents, partOf))
    await indexObject(env, key, part).remove(own);
}

/** Has the whole index built anew, under a new key. Meanwhile searches open what is not in it. */
export const reindex = (): Sql[] => [
  sql`DELETE FROM state WHERE key = 'search_key'`,
  sql`UPDATE chunks INDEXED BY chunks_document SET indexed = ${INDEXED.PENDING}
    WHERE document IS NOT NULL`,
];
