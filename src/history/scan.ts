// Walks through a selection in slices, none of which holds D1 for long.
import type { Env } from "../env";
import { recordId } from "../model/ids";
import type { Message } from "../model/message";
import { inflatedSize } from "../rules/body";
import { containsText } from "../rules/values";
import { giveWay } from "../runtime/waiting";
import { ROW_WEIGHT } from "../store/log";
import { type ParcelKey, parcelRuns } from "../store/parcels";
import { all, raw, sql } from "../store/sql";
import { inOrder, type Key, nextKeys, type Walk } from "./pages";
import type { Selection } from "./selection";
import { Viewer } from "./viewer";

export interface Slice {
  keys: Key[];
  /** Where to go on from; null at the end. */
  next: Key | null;
}

const SLICE_ROWS = 2000;
const SLICE_BYTES = 8 * 2 ** 20;

/** A slice takes a D1 call or two, of the 1,000 that an invocation has. */
export const MAX_SLICES = 200;

export function slicesOf(env: Env, selection: Selection, walk: Walk): AsyncGenerator<Slice> {
  return selection.search
    ? search(env, selection, walk, selection.search.toLowerCase())
    : list(env, selection, walk);
}

async function* list(env: Env, selection: Selection, { dir, after }: Walk): AsyncGenerator<Slice> {
  let next = after;
  do {
    const keys = await all<Key>(env.DB, nextKeys(selection, { dir, after: next }, SLICE_ROWS));
    next = keys.length === SLICE_ROWS ? (keys.at(-1) as Key) : null;
    yield { keys, next };
    if (next) await giveWay();
  } while (next);
}

interface Probe extends Key {
  request_seq: number;
  payload_seq: number | null;
  /** The text may be in its payload, which has to be looked at. */
  maybe: number;
  ids: string;
  selected: number;
}

/** SQLite folds the case of ASCII only, and stores a head as JSON: it sieves by the longest run that neither affects. */
const sieveOf = (text: string): string =>
  text
    .split(/[^ !#-[\]-~]|: /)
    .reduce((longest, run) => (run.length > longest.length ? run : longest));

async function probe(env: Env, selection: Selection, walk: Walk, text: string): Promise<Probe[]> {
  const isEvents = selection.ledger.name === "events";
  const keys = sql`(${nextKeys(selection, walk, SLICE_ROWS)}) k`;
  const rows = isEvents
    ? sql`SELECT k.owner, k.seq, e.request_seq, nullif(e.payload_seq, 0) AS payload_seq
        FROM ${keys} CROSS JOIN events e ON e.connection_id = k.owner AND e.seq = k.seq`
    : sql`SELECT k.owner, k.seq, k.seq AS request_seq, NULL AS payload_seq FROM ${keys}`;
  const dir = raw(walk.dir);
  const sieve = sieveOf(text);
  const probes = await all<Probe>(
    env.DB,
    sql`SELECT w.owner, w.seq, w.request_seq, w.payload_seq, w.selected, t.id || ' ' || t.source_id AS ids,
        w.payload_seq IS NOT NULL OR t.body IS NULL OR instr(t.head, '"form":"') OR instr(t.head, '"secret":true')
          OR t.body GLOB '*[%+\\]*' OR ((t.head ->> 'path') || (t.head ->> 'query')) GLOB '*[%+]*'
          OR instr(t.head, '"content-encoding"') OR instr(lower(t.head), 'charset=')
          OR instr(lower(t.head), ${sieve}) OR instr(lower(t.body), ${sieve}) AS maybe
      FROM (
        SELECT r.*, count(*) OVER () AS selected,
          sum(${ROW_WEIGHT}) OVER (ORDER BY r.seq ${dir}, r.owner ${dir}) - ${ROW_WEIGHT} AS before
        FROM (${rows}) r CROSS JOIN requests t ON t.seq = r.request_seq
      ) w CROSS JOIN requests t ON t.seq = w.request_seq WHERE w.before < ${SLICE_BYTES}`,
  );
  return inOrder(probes, walk.dir);
}

async function* search(
  env: Env,
  selection: Selection,
  { dir, after }: Walk,
  text: string,
): AsyncGenerator<Slice> {
  const viewer = await Viewer.open(env);
  const isEvents = selection.ledger.name === "events";
  const hasId = ({ owner, seq, ids }: Probe): boolean =>
    (isEvents ? `${recordId("evt", owner, seq)} ${owner} ${ids}` : ids).includes(text);
  for (let next = after; ; ) {
    const probes = await probe(env, selection, { dir, after: next }, text);
    const found = new Set(probes.filter(hasId));
    const doubtful = probes.filter((row) => row.maybe && !found.has(row));
    let [checked, yielded, bytes] = [0, 0, 0];
    const sliceThrough = (last: Probe | undefined, isEnd: boolean): Slice => {
      const passed = probes.slice(yielded, last ? probes.indexOf(last) + 1 : 0);
      yielded += passed.length;
      return { keys: passed.filter((row) => found.has(row)), next: isEnd ? null : (last ?? null) };
    };
    const parcelKeys = doubtful.map(
      (row): ParcelKey => [row.owner, row.request_seq, row.payload_seq],
    );
    for await (const parcels of parcelRuns(env, parcelKeys)) {
      for (const [position, parcel] of parcels.entries()) {
        const row = doubtful[checked++] as Probe;
        const matches = (message: Message): boolean => {
          bytes += inflatedSize(message);
          return containsText(message, text);
        };
        if (parcel && (await viewer.view(parcel, matches))) found.add(row);
        if (
          checked === doubtful.length ||
          (bytes < SLICE_BYTES / 2 && position < parcels.length - 1)
        )
          continue;
        bytes = 0;
        yield sliceThrough(row, false);
      }
    }
    const isEnd = probes.length < SLICE_ROWS && probes.length === (probes[0]?.selected ?? 0);
    yield sliceThrough(probes.at(-1), isEnd);
    if (isEnd) return;
    await giveWay();
    next = probes.at(-1) as Probe;
  }
}
