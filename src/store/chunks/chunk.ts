// Records are stored in chunks. A chunk is a run of one owner's records in order of `seq`, as JSON
// lines, with their payloads apart and a summary of what they are. It starts as a small row in D1,
// and is later archived: merged with its neighbours into R2, leaving a row that describes it.
//
// Invariant: the key ranges of an owner's chunks never overlap, so each record is in exactly one,
// and every summary is exact. A change replaces whole chunks in one transaction (replace.ts).
import { isWaiting } from "../../model/vocabulary";
import {
  type Collection,
  encodeFacet,
  type RecordOf,
  type Records,
  type Subject,
  subjectsOf,
  viewsOf,
} from "../records/subjects";
import type { Delivery, StoredRequest } from "../records/types";
import type { chunks } from "./schema";

export type ChunkRow = typeof chunks.$inferSelect;

/** A chunk as it is before it has a row. */
export type Draft = Omit<
  ChunkRow,
  "id" | "version" | "updated_at" | "reviewed_at" | "document" | "indexed" | "failures"
> & { failures?: string };

/** A record, and its payload as JSON, which few readers need to parse. */
export interface Item<C extends Collection> {
  record: Records[C];
  payload?: string;
}

/** How many views there are of each facet in each minute since 1970. */
export type Summary = { [S in Subject]?: [minute: number, facet: string, n: number][] };

export const MINUTE = 60_000_000;

/** Every change rewrites a chunk, so those in D1 are kept small. */
export const SMALL_BYTES = { requests: 65_536, deliveries: 32_768, executions: 65_536 };
export const ARCHIVE_BYTES = 3 * 2 ** 20;
export const ARCHIVE_RECORDS = 4000;
/** What one parameter of a statement may carry, with room below D1's 2 MB. */
export const STATEMENT_BYTES = 1_500_000;

/** A request that reaches the log this long after its receipt counts as late. */
export const LATE_MS = 10_000;

export const hasPayloads = (collection: Collection): boolean => collection !== "deliveries";

/** A record as it is stored. */
export interface Line<C extends Collection> {
  record: Records[C];
  text: string;
  payload: string;
  bytes: number;
}

export function lineOf<C extends Collection>({ record, payload }: Item<C>): Line<C> {
  const line = { text: `${JSON.stringify(record)}\n`, payload: payload ? `${payload}\n` : "" };
  return { record, ...line, bytes: Buffer.byteLength(line.text) + Buffer.byteLength(line.payload) };
}

/** Every line starts with this, and then its record's `seq`. */
export const LINE_START = '{"seq":';

/** Every line with a failed event has this, and no other line has. */
export const FAILED_TEXT = '"status":"FAILED"';

export const seqOfLine = (line: string): number =>
  Number.parseInt(line.slice(LINE_START.length, LINE_START.length + 20), 10);

/** Parsing is most of the cost of opening a chunk, so `wants` can pass over lines by their text. */
export function parseItems<C extends Collection>(
  records: string,
  payloads?: string | null,
  wants?: (line: string) => boolean,
): Item<C>[] {
  const payloadLines = payloads?.split("\n");
  const items: Item<C>[] = [];
  for (const [position, line] of records.split("\n").entries()) {
    if (line && (wants?.(line) ?? true))
      items.push({ record: JSON.parse(line), payload: payloadLines?.[position] });
  }
  return items;
}

class Summer {
  readonly #entries = new Map<string, NonNullable<Summary[Subject]>[number]>();
  readonly summary: Summary = {};

  add(subject: Subject, minute: number, facet: string, n: number): void {
    const key = subject + minute + facet;
    const known = this.#entries.get(key);
    if (known) known[2] += n;
    else {
      const entry: [number, string, number] = [minute, facet, n];
      this.#entries.set(key, entry);
      this.summary[subject] ??= [];
      this.summary[subject].push(entry);
    }
  }
}

export function* entriesOf(
  text: string,
): Generator<[Subject, minute: number, facet: string, n: number]> {
  for (const [subject, entries] of Object.entries(JSON.parse(text) as Summary)) {
    for (const entry of entries) yield [subject as Subject, ...entry];
  }
}

const least = <T extends string | number>(values: (T | null)[]): T | null =>
  values.reduce((a, b) => (a === null || (b !== null && b < a) ? b : a), null);
const greatest = <T extends string | number>(values: (T | null)[]): T | null =>
  values.reduce((a, b) => (a === null || (b !== null && b > a) ? b : a), null);

/** `lines` are in order, and at least one. */
export function draftOf<C extends Collection>(
  collection: C,
  owner: string,
  lines: Line<C>[],
): Draft {
  const records = lines.map(({ record }) => record);
  const summer = new Summer();
  const seqs: number[] = [];
  for (const subject of subjectsOf(collection)) {
    for (const record of records) {
      for (const view of viewsOf(subject, owner, record as RecordOf<Subject>)) {
        summer.add(subject, Math.floor(view.seq / MINUTE), encodeFacet(subject, view), 1);
        seqs.push(view.seq);
      }
    }
  }
  const requests = collection === "requests" ? (records as StoredRequest[]) : [];
  const deliveries = collection === "deliveries" ? (records as Delivery[]) : [];
  const waiting = deliveries.flatMap(({ events }) => events.filter((e) => isWaiting(e.status)));
  const late = requests.filter((r) => r.seq / 1000 - r.ingested_at > LATE_MS);
  return {
    collection,
    owner,
    first_key: records[0]?.seq as number,
    last_key: records.at(-1)?.seq as number,
    first_seq: least(seqs) as number,
    last_seq: greatest(seqs) as number,
    count: lines.length,
    bytes: lines.reduce((sum, { bytes }) => sum + bytes, 0),
    waiting_since: least(waiting.map(({ seq }) => seq)),
    min_id: least(requests.map(({ id }) => id)),
    max_id: greatest(requests.map(({ id }) => id)),
    late_at: greatest(late.map(({ ingested_at }) => ingested_at)),
    object_key: null,
    summary: JSON.stringify(summer.summary),
    records: lines.map(({ text }) => text).join(""),
    payloads: hasPayloads(collection) ? lines.map(({ payload }) => payload).join("") : null,
  };
}

/** Neighbouring chunks from D1 as one, without parsing a record. */
export function joined(parts: ChunkRow[]): Draft {
  const { collection, owner, first_key } = parts[0] as ChunkRow;
  const column = <Name extends keyof ChunkRow>(name: Name) => parts.map((part) => part[name]);
  const summer = new Summer();
  for (const { summary } of parts) for (const entry of entriesOf(summary)) summer.add(...entry);
  return {
    collection,
    owner,
    first_key,
    last_key: greatest(column("last_key")) as number,
    first_seq: least(column("first_seq")) as number,
    last_seq: greatest(column("last_seq")) as number,
    count: column("count").reduce((a, b) => a + b),
    bytes: column("bytes").reduce((a, b) => a + b),
    waiting_since: least(column("waiting_since")),
    min_id: least(column("min_id")),
    max_id: greatest(column("max_id")),
    late_at: greatest(column("late_at")),
    object_key: null,
    summary: JSON.stringify(summer.summary),
    records: column("records").join(""),
    payloads: hasPayloads(collection) ? column("payloads").join("") : null,
  };
}
