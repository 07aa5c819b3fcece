// Narrows a search to the chunks that may hold some values. It never leaves one out wrongly: all
// that are in D1, or were not in the index when the search began, are opened too.
import type { Env } from "../../env";
import type { SearchIndexCalls } from "../../model/rpc/search-calls";
import { mapInParallel } from "../../runtime/waiting";
import type { KeyRange } from "../chunks/locate";
import { all, among, first, raw, type Sql, sql } from "../sql";
import { stateNumber, stateValue } from "../state";
import { INDEXED, indexObject, partOf, termsOf } from "./terms";

/** A value in more chunks than this is so common that a plain scan fills a page at once. */
const MAX_DOCUMENTS = 2000;
const MAX_TERMS = 16;
const NOT_DONE = [INDEXED.PENDING, INDEXED.STARTED, INDEXED.TOO_LARGE];

/** The documents that may hold the values, and the number from which all do. Null means any. */
export type Hits = { documents: number[]; unseenFrom: number } | null;

type Query = (index: DurableObjectStub<SearchIndexCalls>, key: string) => Promise<number[] | null>;

const searchForAll = (env: Env, values: string[], unredacted = false): Promise<Hits> =>
  search(env, async (index, key) => {
    const sought = values.slice(0, MAX_TERMS);
    return index.find(termsOf(key, sought), MAX_DOCUMENTS, termsOf(key, sought, unredacted));
  });

export const searchForAny = (env: Env, values: string[]): Promise<Hits> =>
  search(env, async (index, key) => index.findAny(termsOf(key, values), MAX_DOCUMENTS));

async function search(env: Env, query: Query): Promise<Hits> {
  const documents = (condition: string): Sql =>
    raw(`FROM chunks INDEXED BY chunks_document WHERE document IS NOT NULL AND ${condition}`);
  const state = (await first<{
    key: string | null;
    next: number;
    oldest: number | null;
    unindexed: string;
  }>(
    env.DB,
    sql`SELECT ${stateValue("search_key")} ->> '$' AS key, ${stateNumber("next_document")} AS next,
      (SELECT min(document) ${documents(`indexed = ${INDEXED.DONE}`)}) AS oldest,
      (SELECT json_group_array(document) FROM (
        SELECT document ${documents(`indexed IN (${NOT_DONE})`)}
          LIMIT ${MAX_DOCUMENTS + 1})) AS unindexed`,
  )) as { key: string | null; next: number; oldest: number | null; unindexed: string };
  const { key, next, oldest } = state;
  const found: (number[] | null)[] = [JSON.parse(state.unindexed)];
  if (key !== null && oldest !== null) {
    const parts = Array.from(
      { length: partOf(next - 1) - partOf(oldest) + 1 },
      (_, n) => partOf(oldest) + n,
    );
    found.push(...(await mapInParallel(parts, (part) => query(indexObject(env, key, part), key))));
  }
  const hits = found.flatMap((own) => own ?? []);
  return found.includes(null) || hits.length > MAX_DOCUMENTS
    ? null
    : { documents: hits, unseenFrom: next };
}

/** A condition on an archived chunk of requests, `c`. */
export const mayHold = (hits: Hits): Sql =>
  hits
    ? sql`(c.document IN ${among(hits.documents)} OR c.document >= ${hits.unseenFrom})`
    : sql`true`;

/** Where in the log the requests that hold all of these values can be; undefined for anywhere. */
export async function rangesHolding(
  env: Env,
  values: string[],
  unredacted?: boolean,
): Promise<KeyRange[] | undefined> {
  const hits = values.length > 0 ? await searchForAll(env, values, unredacted) : null;
  if (!hits) return undefined;
  const select = (index: string, condition: Sql): Sql =>
    sql`SELECT owner, first_key AS "from", last_key AS "to" FROM chunks INDEXED BY ${raw(index)}
      WHERE ${condition}`;
  const inAnyState = sql`document IS NOT NULL AND indexed IN (${raw(`${Object.values(INDEXED)}`)})`;
  const archived = (condition: Sql): Sql =>
    select("chunks_document", sql`${inAnyState} AND ${condition}`);
  return all<KeyRange>(
    env.DB,
    sql`${select("chunks_recent", sql`collection = 'requests' AND object_key IS NULL`)}
      UNION ALL ${archived(sql`document IN ${among(hits.documents)}`)}
      UNION ALL ${archived(sql`document >= ${hits.unseenFrom}`)}`,
  );
}
