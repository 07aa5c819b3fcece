import { FAILED_TEXT, MINUTE } from "../chunks/chunk";
import type { KeyRange } from "../chunks/locate";
import { LONG_SPAN } from "../chunks/span";
import { allOf, among, raw, type Sql, sql } from "../sql";
import {
  COLLECTION_OF,
  type FacetFilter,
  facetFields,
  matchesFacet,
  type Subject,
  type Views,
} from "./subjects";
import type { Key } from "./types";

/** Which records a list, a count or a bulk operation is about. */
export interface Selection<S extends Subject> {
  subject: S;
  /** Sources for requests, else connections. Without it, all. */
  owners?: string[];
  /** All of them must hold. */
  facets?: FacetFilter<S>[];
  /** `seq`s: `from` is included and `to` is not. */
  from?: number;
  to?: number;
  /** Only these stored records, and of their views only those that pass. */
  only?: { keys: Key[]; passes?(view: Views[S]): boolean };
  /** Only the stored records with keys in these ranges. Counts do not take it. */
  ranges?: KeyRange[];
  /** Text that the stored line of every wanted record has. It only saves parsing the others. */
  text?: string;
}

/** Far enough, and still exact. */
export const END_OF_TIME = 9e15;

/** A selection's bounds for times in milliseconds. */
export const during = (from?: number, to?: number): { from?: number; to?: number } => ({
  from: from === undefined ? from : Math.max(0, Math.min(from * 1000, END_OF_TIME)),
  to: to === undefined ? to : Math.max(0, Math.min(to * 1000, END_OF_TIME)),
});

/** The one test of a view, wherever it was read from. */
export function isSelected<S extends Subject>(selection: Selection<S>, view: Views[S]): boolean {
  const { subject, owners, facets = [], from = 0, to = END_OF_TIME, only } = selection;
  return (
    view.seq >= from &&
    view.seq < to &&
    (owners?.includes(view.owner) ?? true) &&
    matchesFacet(subject, facets, view) &&
    (only?.passes?.(view) ?? true)
  );
}

export const selectsOnlyFailures = <S extends Subject>({
  subject,
  facets = [],
}: Selection<S>): boolean =>
  subject === "events" &&
  (facets as FacetFilter<"events">[]).some(
    ({ status, unresolved }) =>
      status?.every((one) => one === "FAILED") || unresolved?.every(Boolean),
  );

/** The fields of a facet that a record spells out as they are. */
const STORED_FIELDS = ["status", "response_status", "error_code", "retry_kind", "operation_id"];

/** Whether a stored line can hold a selected view, going by its text. */
export function lineTest<S extends Subject>({
  subject,
  facets = [],
  text = "",
}: Selection<S>): (line: string) => boolean {
  const needed = facets
    .flatMap(Object.entries)
    .flatMap(([field, values]: [string, unknown[] | undefined]) => {
      if (field === "unresolved" && values?.every(Boolean)) return [[FAILED_TEXT]];
      // An attempt's status follows from its error code.
      if (
        subject === "attempts" ||
        !STORED_FIELDS.includes(field) ||
        !values ||
        values.includes(undefined)
      )
        return [];
      return [values.map((value) => `"${field}":${JSON.stringify(value)}`)];
    });
  return (line) =>
    line.includes(text) && needed.every((texts) => texts.some((one) => line.includes(one)));
}

/** The same test of an encoded facet, with which SQL passes over chunks that have no match. */
export const facetCondition = <S extends Subject>(
  { subject, facets = [] }: Selection<S>,
  facet: Sql,
): Sql =>
  allOf(
    ...facets.flatMap((filter) =>
      facetFields(subject).map((field, position) => {
        const texts = filter[field]?.map((value) => JSON.stringify(value ?? null));
        return texts && sql`(${facet} -> ${raw(`${position}`)}) IN ${among(texts)}`;
      }),
    ),
  );

/** Of an entry `e` of a chunk's summary. */
export const ENTRY = {
  start: raw(`((e.value ->> 0) * ${MINUTE})`),
  facet: raw("(e.value ->> 1)"),
  n: raw("(e.value ->> 2)"),
};

/** For FROM: the entries `e` of the summary of chunk `c`. */
export const summaryEntries = (subject: Subject): Sql =>
  raw(`json_each(c.summary, '$.${subject}') e`);

/** Whether the entry `e` may count selected views. */
export function entryMatches<S extends Subject>(selection: Selection<S>): Sql {
  const { from = 0, to = END_OF_TIME } = selection;
  return sql`${ENTRY.start} > ${from - MINUTE} AND ${ENTRY.start} < ${to}
    AND ${facetCondition(selection, ENTRY.facet)}`;
}

/** Whether the chunk `c` may hold selected views, going by its owner and times alone. */
export function chunkMatches<S extends Subject>(selection: Selection<S>): Sql {
  const { owners, from = 0, to = END_OF_TIME } = selection;
  return allOf(
    sql`c.last_seq >= ${from} AND c.first_seq < ${to}`,
    owners && sql`c.owner IN ${among(owners)}`,
  );
}

/**
 * Two FROM clauses with their WHERE, which together give the archived chunks `c` that may hold
 * selected views. Most chunks are short, so that an index on one end also bounds the other.
 * `start` moves the bound at which a walk in the direction `sign` begins; null leaves no chunk.
 */
export function archivedChunks<S extends Subject>(
  selection: Selection<S>,
  sign: 1 | -1 = -1,
  start: Sql = sql`${sign > 0 ? (selection.from ?? 0) : (selection.to ?? END_OF_TIME)}`,
): Sql[] {
  const span = raw(`${LONG_SPAN}`);
  const where = sql`c.collection = ${COLLECTION_OF[selection.subject]}
    AND c.object_key IS NOT NULL AND ${chunkMatches(selection)}
    AND ${sign > 0 ? sql`c.last_seq >= ${start}` : sql`c.first_seq < ${start}`}`;
  return [
    sign > 0
      ? sql`chunks c INDEXED BY chunks_first WHERE c.first_seq >= ${start} - ${span} AND ${where}`
      : sql`chunks c INDEXED BY chunks_last WHERE c.last_seq < ${start} + ${span} AND ${where}`,
    sql`chunks c INDEXED BY chunks_long WHERE c.last_seq - c.first_seq > ${span} AND ${where}`,
  ];
}
