// The one way in which chunks change, apart from appends to the log: the chunks of a key range are
// replaced by others, if they are still those that were read.
import { type Env, numericVariable } from "../../env";
import { splitByWeight } from "../../runtime/split";
import type { Collection } from "../records/subjects";
import type { Key } from "../records/types";
import {
  among,
  CLOCK,
  each,
  eachTuple,
  raw,
  run,
  type Sql,
  sql,
  TextColumn,
  tupleColumns,
} from "../sql";
import { setState, stateNumber } from "../state";
import { archive, objectsOf } from "./archive";
import {
  ARCHIVE_BYTES,
  ARCHIVE_RECORDS,
  type ChunkRow,
  type Draft,
  draftOf,
  hasPayloads,
  type Item,
  lineOf,
  SMALL_BYTES,
  STATEMENT_BYTES,
} from "./chunk";
import { Conflict, check, transact } from "./conflict";
import { type KeyRange, locate, openGroup, overlaps } from "./locate";
import { deleteSoon, keep } from "./pending-deletes";
import { changeTotals } from "./totals";

export interface Replacement extends KeyRange {
  collection: Collection;
  /** All chunks that overlap the range. */
  old: Pick<
    ChunkRow,
    "id" | "owner" | "first_key" | "version" | "object_key" | "document" | "summary"
  >[];
  /** Null leaves them as they are: the transaction only depends on them. */
  drafts: Draft[] | null;
}

/** Small enough that a sum of thousands is exact. */
export const NEW_VERSION = raw("(random() & 0xffffffffff)");

/** Beyond this share of its size limit, nothing stays in D1 that could be archived. */
const CROWDED_AT = 0.5;

export const isCrowded = (env: Env, databaseBytes: number): boolean =>
  databaseBytes > CROWDED_AT * numericVariable(env, "D1_SIZE_LIMIT_BYTES");

const FIELDS = [
  "collection",
  "owner",
  "first_key",
  "last_key",
  "first_seq",
  "last_seq",
  "count",
  "bytes",
  "waiting_since",
  "min_id",
  "max_id",
  "late_at",
  "summary",
] as const;
const OVERWRITTEN = [...FIELDS.slice(3), "version", "updated_at", "records", "payloads"];

/** A chunk in D1 that keeps its first key keeps its row, which writes no index. */
function insertSmall(drafts: Draft[]): Sql {
  const [records, payloads] = [new TextColumn(), new TextColumn()];
  const tuples = drafts.map((draft) => [
    ...FIELDS.map((field) => draft[field]),
    ...records.add(draft.records),
    ...payloads.add(draft.payloads),
  ]);
  return sql`INSERT INTO chunks (${raw(FIELDS.join())}, version, updated_at, records, payloads)
    SELECT ${tupleColumns(FIELDS.length)}, ${NEW_VERSION}, ${CLOCK} / 1000,
      ${records.at(FIELDS.length)}, ${payloads.at(FIELDS.length + 2)}
    FROM ${eachTuple(tuples)} WHERE true
    ON CONFLICT DO UPDATE
      SET ${raw(OVERWRITTEN.map((name) => `${name} = excluded.${name}`).join())}`;
}

/** Requests get the search index's next document numbers. */
function insertArchived(drafts: Draft[]): Sql[] {
  let documents = 0;
  const tuples = drafts.map((draft) => [
    ...FIELDS.map((field) => draft[field]),
    draft.object_key,
    draft.failures,
    draft.collection === "requests" ? documents++ : null,
  ]);
  const [next, offset] = [stateNumber("next_document"), raw(`(value ->> ${FIELDS.length + 2})`)];
  return [
    sql`INSERT INTO chunks (${raw(FIELDS.join())}, object_key, failures, document, indexed,
      version, updated_at)
      SELECT ${tupleColumns(FIELDS.length + 2)}, ${next} + ${offset}, 0 * ${offset}, ${NEW_VERSION},
        ${CLOCK} / 1000
      FROM ${eachTuple(tuples)}`,
    ...(documents > 0
      ? [setState("next_document", sql`${next} + CAST(${documents} AS INTEGER)`)]
      : []),
  ];
}

function checkUnchanged(replacements: Replacement[]): Sql {
  const tuples = replacements.map(({ collection, owner, from, to, old }) => {
    return [collection, owner, from, to, old.reduce((sum, { version }) => sum + version, 0)];
  });
  const [collection, owner, from, to] = [0, 1, 2, 3].map((at) => raw(`(r.value ->> ${at})`)) as [
    Sql,
    Sql,
    Sql,
    Sql,
  ];
  return check(sql`NOT EXISTS (SELECT 1 FROM ${each(tuples)} r WHERE r.value ->> 4 != (
    SELECT total(c.version) FROM chunks c INDEXED BY chunks_key
    WHERE ${overlaps(collection, owner, from, to)}))`);
}

const weightOf = ({ bytes, summary, object_key, failures = "" }: Draft): number =>
  (object_key ? 4 * failures.length : bytes) + 2 * summary.length + 300;

/** Makes replacements in one transaction, with other statements, or throws Conflict. */
export async function commit(
  env: Env,
  replacements: Replacement[],
  also: Sql[] = [],
): Promise<D1Result[]> {
  const changed = replacements.filter(({ drafts }) => drafts !== null);
  const { small = [], archived = [] } = Object.groupBy(
    changed.flatMap(({ drafts }) => drafts ?? []),
    ({ object_key }) => (object_key === null ? "small" : "archived"),
  );
  const deleted = changed.flatMap(({ collection, old, drafts }) => {
    const kept = new Set(drafts?.map((draft) => draft.object_key === null && draft.first_key));
    const gone = old.filter((chunk) => chunk.object_key !== null || !kept.has(chunk.first_key));
    return gone.map((chunk) => ({ ...chunk, collection }));
  });
  const unarchived = deleted.filter(({ object_key }) => object_key !== null);
  const objects = (chunk: Pick<Draft, "collection" | "object_key">): string[] =>
    objectsOf(chunk.object_key as string, hasPayloads(chunk.collection));
  const written = archived.flatMap(objects);
  const dropped = unarchived.flatMap((chunk) =>
    objects(chunk).map((key) => ({ key, document: chunk.document })),
  );
  const statements = [
    ...splitByWeight(replacements, 5000).map(checkUnchanged),
    ...(written.length > 0 ? keep(written) : []),
    ...(dropped.length > 0 ? [deleteSoon(dropped)] : []),
    ...changeTotals(unarchived, archived),
    ...(deleted.length > 0
      ? [sql`DELETE FROM chunks WHERE id IN ${among(deleted.map(({ id }) => id))}`]
      : []),
    ...splitByWeight(small, STATEMENT_BYTES, weightOf).map(insertSmall),
    ...splitByWeight(archived, STATEMENT_BYTES, weightOf).flatMap(insertArchived),
  ];
  if (statements.length + also.length === 0) return [];
  try {
    return (await transact(env.DB, [...statements, ...also])).slice(statements.length);
  } catch (error) {
    // What they hold may be what an erasure has just removed.
    if (error instanceof Conflict && written.length > 0) {
      await run(env.DB, deleteSoon(written.map((key) => ({ key }))));
    }
    throw error;
  }
}

/** In D1, unless `toArchive`; a record that no row could hold goes to R2 in any case. */
async function draftsOf<C extends Collection>(
  env: Env,
  collection: C,
  owner: string,
  items: Item<C>[],
  toArchive: boolean,
): Promise<Draft[]> {
  const lines = items.sort((a, b) => a.record.seq - b.record.seq).map(lineOf);
  // An archived chunk that grew a little stays one.
  const runs = toArchive
    ? splitByWeight(lines, 1.5 * ARCHIVE_BYTES, ({ bytes }) =>
        Math.max(bytes, ARCHIVE_BYTES / ARCHIVE_RECORDS),
      )
    : splitByWeight(lines, SMALL_BYTES[collection], ({ bytes }) => bytes);
  const drafts: Draft[] = [];
  for (const run of runs) {
    const draft = draftOf(collection, owner, run);
    drafts.push(toArchive || draft.bytes > STATEMENT_BYTES ? await archive(env, draft) : draft);
  }
  return drafts;
}

/** The records of one chunk or gap, by `seq`, and those of the keys that belong there. */
export interface Edit<C extends Collection> {
  owner: string;
  items: Map<number, Item<C>>;
  seqs: number[];
}

export interface EditOptions<C extends Collection> {
  /** Changes `items`. Returns whether it did. */
  edit(edit: Edit<C>): boolean;
  /** Sees each read's edits before `edit` does, to fetch what they need in one go. */
  prepare?(edits: Edit<C>[]): Promise<void>;
  /** More changes are likely to follow, so an archived chunk comes back to D1 if there is room. */
  unarchives?(items: Item<C>[]): boolean;
  /** See LocateOptions. */
  requestSeqs?: number[];
}

/** Works out the replacements for changing some keys' records, a bounded read at a time. */
export async function* planEdits<C extends Collection>(
  env: Env,
  collection: C,
  keys: Key[],
  { edit, prepare, unarchives, requestSeqs }: EditOptions<C>,
): AsyncGenerator<Replacement[]> {
  const payloads = hasPayloads(collection);
  const reads = locate(env, collection, keys, { payloads, toWrite: true, requestSeqs });
  for await (const { groups, databaseBytes } of reads) {
    // One archived chunk is in memory at a time.
    for (const part of splitByWeight(groups, 1.5, ({ chunk }) => (chunk?.object_key ? 1 : 0))) {
      const edits: Edit<C>[] = [];
      for (const group of part) {
        const seqs = group.positions.map((position) => keys[position]?.seq as number);
        edits.push({
          owner: group.owner,
          items: await openGroup<C>(env, group, { payloads }),
          seqs,
        });
      }
      await prepare?.(edits);
      const replacements: Replacement[] = [];
      for (const [position, { owner, chunk }] of part.entries()) {
        const own = edits[position] as Edit<C>;
        const ends = chunk ? [...own.seqs, chunk.first_key, chunk.last_key] : own.seqs;
        let drafts: Draft[] | null = null;
        if (edit(own)) {
          const items = [...own.items.values()];
          const returns = !isCrowded(env, databaseBytes) && unarchives?.(items);
          drafts = await draftsOf(
            env,
            collection,
            owner,
            items,
            Boolean(chunk?.object_key) && !returns,
          );
        }
        const [from, to] = [
          ends.reduce((a, b) => Math.min(a, b)),
          ends.reduce((a, b) => Math.max(a, b)),
        ];
        const old = chunk ? [{ ...chunk, records: null, payloads: null }] : [];
        replacements.push({ collection, owner, from, to, old, drafts });
      }
      yield replacements;
    }
  }
}
