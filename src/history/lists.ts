import type { Env } from "../env";
import { type Page, type PageInput, pageOf } from "../model/common";
import type { AttemptRecord, Count, EventPage, RequestPage } from "../model/history";
import type { ParcelKey } from "../store/parcels";
import type { Sql } from "../store/sql";
import {
  countSelected,
  formatCursor,
  givenKeys,
  inOrder,
  type Key,
  nextKeys,
  parseCursor,
} from "./pages";
import {
  attemptRecord,
  type EventView,
  eventRecord,
  loadAttempts,
  loadEvents,
  loadRequests,
  requestRecord,
} from "./records";
import { MAX_SLICES, slicesOf } from "./scan";
import type { Selection } from "./selection";
import { dataOf } from "./viewer";

const MAX_TOTAL = 10_000;
const LIST_SEARCH_MS = 2000;
const COUNT_SEARCH_MS = 15_000;

type Loader<Row> = (db: D1Database, keys: Sql) => Promise<Row[]>;
type DataPageInput = PageInput & { include?: "data" };

interface Found<Row> {
  rows: Row[];
  next: string | null;
  /** How many a search found, and whether that is all of them. */
  searched?: Omit<Count, "count">;
}

async function findPage<Row extends Key>(
  env: Env,
  selection: Selection,
  page: PageInput,
  load: Loader<Row>,
): Promise<Found<Row>> {
  const { dir, limit } = page;
  const walk = { dir, after: parseCursor(page.cursor ?? page.next) };
  if (!selection.search) {
    const rows = inOrder(await load(env.DB, nextKeys(selection, walk, limit + 1)), dir);
    return {
      rows: rows.slice(0, limit),
      next: rows.length > limit ? formatCursor(rows[limit - 1] as Key) : null,
    };
  }
  const keys: Key[] = [];
  const deadline = Date.now() + LIST_SEARCH_MS;
  let [next, slices] = [walk.after, 0];
  for await (const slice of slicesOf(env, selection, walk)) {
    keys.push(...slice.keys);
    next = slice.next;
    if (keys.length > limit || ++slices >= MAX_SLICES || Date.now() > deadline) break;
  }
  const isFull = keys.length > limit;
  const last = isFull ? keys[limit - 1] : next;
  return {
    rows: inOrder(await load(env.DB, givenKeys(keys.slice(0, limit))), dir),
    next: last ? formatCursor(last) : null,
    searched: {
      total: keys.length,
      total_exact: !walk.after && !next,
      partial: !isFull && next !== null,
    },
  };
}

export async function count(env: Env, selection: Selection): Promise<Count> {
  let [total, partial, slices] = [0, false, 0];
  if (selection.search) {
    const deadline = Date.now() + COUNT_SEARCH_MS;
    for await (const { keys, next } of slicesOf(env, selection, { dir: "desc", after: null })) {
      total += keys.length;
      partial = next !== null;
      if (++slices >= 2 * MAX_SLICES || Date.now() > deadline) break;
    }
  } else total = await countSelected(env.DB, selection);
  return { count: total, total, total_exact: !partial, partial };
}

/** An event whose transformation failed has nothing to send, and no parcel is found under its key. */
export const parcelKeyOf = (row: EventView): ParcelKey => [
  row.owner,
  row.request_seq,
  row.payload_seq,
];

async function listWithTotal<Row extends Key, Model>(
  env: Env,
  selection: Selection,
  page: DataPageInput,
  kind: { load: Loader<Row>; record: (row: Row) => Model; parcelKey: (row: Row) => ParcelKey },
): Promise<Page<Model> & Omit<Count, "count">> {
  const [{ rows, next, searched }, counted] = await Promise.all([
    findPage(env, selection, page, kind.load),
    selection.search ? 0 : countSelected(env.DB, selection),
  ]);
  const data = page.include && (await dataOf(env, rows.map(kind.parcelKey), "listed"));
  const models = rows.map((row, position) =>
    data ? { ...kind.record(row), data: data[position] } : kind.record(row),
  );
  const totals = searched ?? {
    total: Math.min(counted, MAX_TOTAL),
    total_exact: counted <= MAX_TOTAL,
    partial: false,
  };
  return { ...pageOf(models, next, page), ...totals };
}

export const listRequests = (
  env: Env,
  selection: Selection,
  page: DataPageInput,
): Promise<RequestPage> =>
  listWithTotal(env, selection, page, {
    load: loadRequests,
    record: requestRecord,
    parcelKey: ({ seq }) => ["", seq, null],
  });

export const listEvents = (
  env: Env,
  selection: Selection,
  page: DataPageInput,
): Promise<EventPage> =>
  listWithTotal(env, selection, page, {
    load: loadEvents,
    record: eventRecord,
    parcelKey: parcelKeyOf,
  });

export async function listAttempts(
  env: Env,
  selection: Selection,
  page: PageInput,
): Promise<Page<AttemptRecord>> {
  const { rows, next } = await findPage(env, selection, page, loadAttempts);
  return pageOf(rows.map(attemptRecord), next, page);
}
