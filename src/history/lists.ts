import type { Env } from "../env";
import { type Page, type PageInput, pageOf } from "../model/schemas/common";
import type { AttemptRecord, Count, EventPage, RequestPage } from "../model/schemas/history";
import { isConverting } from "../store/format1/convert";
import { listViews, NEWEST_FIRST, placeOf, type Walk } from "../store/records/list";
import type { Selection } from "../store/records/selection";
import type { Subject, Views } from "../store/records/subjects";
import { countViews } from "../store/records/tally";
import type { Key } from "../store/records/types";
import { formatCursor, parseCursor } from "./pages";
import { attemptRecords, eventRecords, payloadKeyOf, requestRecords } from "./records";
import type { PayloadAccess } from "./redactions";
import { MAX_SLICES, type Searchable, slicesOf } from "./scan";
import type { Search } from "./selection";
import { dataOf } from "./viewer";

const MAX_TOTAL = 10_000;
const LIST_SEARCH_MS = 2000;
const COUNT_SEARCH_MS = 15_000;

type DataPageInput = PageInput & { include?: "data" };
type Totals = Omit<Count, "count">;

interface Found<S extends Subject> {
  views: Views[S][];
  next: string | null;
}

const walkOf = ({ dir, cursor, next }: PageInput): Walk => ({
  dir,
  after: parseCursor(cursor ?? next),
});

export async function pageOfViews<S extends Subject>(
  env: Env,
  selection: Selection<S>,
  page: PageInput,
): Promise<Found<S>> {
  const views = await listViews(env, selection, walkOf(page), page.limit + 1);
  const last = views.length > page.limit ? views[page.limit - 1] : undefined;
  return { views: views.slice(0, page.limit), next: last ? formatCursor(placeOf(last)) : null };
}

async function searchPage<S extends Searchable>(
  env: Env,
  search: Search<S>,
  page: PageInput,
): Promise<Found<S> & Totals> {
  const views: Views[S][] = [];
  const [walk, deadline] = [walkOf(page), Date.now() + LIST_SEARCH_MS];
  let [next, slices] = [walk.after, 0];
  for await (const slice of slicesOf(env, search, walk)) {
    views.push(...slice.views);
    next = slice.next;
    if (views.length > page.limit || ++slices >= MAX_SLICES || Date.now() > deadline) break;
  }
  const isFull = views.length > page.limit;
  const last = isFull ? placeOf(views[page.limit - 1] as Key) : next;
  return {
    views: views.slice(0, page.limit),
    next: last && formatCursor(last),
    total: views.length,
    total_exact: !walk.after && !next,
    partial: !isFull && next !== null,
  };
}

async function plainPage<S extends Searchable>(
  env: Env,
  selection: Selection<S>,
  page: PageInput,
): Promise<Found<S> & Totals> {
  const [found, total] = await Promise.all([
    pageOfViews(env, selection, page),
    countViews(env, selection),
  ]);
  return {
    ...found,
    total: Math.min(total, MAX_TOTAL),
    total_exact: total <= MAX_TOTAL,
    partial: false,
  };
}

async function countFound<S extends Searchable>(
  env: Env,
  search: Search<S>,
): Promise<{ total: number; stopped: boolean }> {
  if (!search.search) return { total: await countViews(env, search), stopped: false };
  const deadline = Date.now() + COUNT_SEARCH_MS;
  let [total, stopped, slices] = [0, false, 0];
  for await (const { views, next } of slicesOf(env, search, NEWEST_FIRST)) {
    total += views.length;
    stopped = next !== null;
    if (++slices >= 2 * MAX_SLICES || Date.now() > deadline) break;
  }
  return { total, stopped };
}

export async function count<S extends Searchable>(env: Env, search: Search<S>): Promise<Count> {
  const [converting, { total, stopped }] = await Promise.all([
    isConverting(env.DB),
    countFound(env, search),
  ]);
  const partial = stopped || converting;
  return { count: total, total, total_exact: !partial, partial };
}

async function listWithTotal<S extends Searchable, Model>(
  env: Env,
  search: Search<S>,
  page: DataPageInput,
  access: PayloadAccess,
  recordsOf: (env: Env, views: Views[S][]) => Promise<Model[]>,
): Promise<Page<Model> & Totals> {
  const [converting, { views, next, total, total_exact, partial }] = await Promise.all([
    isConverting(env.DB),
    (search.search ? searchPage : plainPage)(env, search, page),
  ]);
  const [records, data] = await Promise.all([
    recordsOf(env, views),
    page.include && dataOf(env, access, views.map(payloadKeyOf), "listed"),
  ]);
  const models = data ? records.map((record, at) => ({ ...record, data: data[at] })) : records;
  return {
    ...pageOf(models, next, page),
    total,
    total_exact: total_exact && !converting,
    partial: partial || converting,
  };
}

export const listRequests = (
  env: Env,
  search: Search<"requests">,
  page: DataPageInput,
  access: PayloadAccess,
): Promise<RequestPage> => listWithTotal(env, search, page, access, requestRecords);

export const listEvents = (
  env: Env,
  search: Search<"events">,
  page: DataPageInput,
  access: PayloadAccess,
): Promise<EventPage> => listWithTotal(env, search, page, access, eventRecords);

export async function listAttempts(
  env: Env,
  selection: Selection<"attempts">,
  page: PageInput,
): Promise<Page<AttemptRecord>> {
  const { views, next } = await pageOfViews(env, selection, page);
  return pageOf(await attemptRecords(env, views), next, page);
}
