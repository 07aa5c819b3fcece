// Lists views in order of time. Chunks of different owners, and those that hold replays, overlap in
// time. So the summaries first give each chunk's best possible place, and chunks are then opened in
// that order until none that is left could beat the last view of the page.
import type { Env } from "../../env";
import { splitByWeight } from "../../runtime/split";
import { readRecords } from "../chunks/locate";
import { type Candidate, openCandidates, rank } from "./candidates";
import { retrying } from "./retrying";
import { END_OF_TIME, isSelected, type Selection } from "./selection";
import { COLLECTION_OF, type RecordOf, type Subject, type Views, viewsOf } from "./subjects";
import type { Key } from "./types";

export interface Walk {
  dir: "asc" | "desc";
  after: Key | null;
}

/**
 * A view's place in a list. Views of one `seq` are ordered by owner, and executions then by step.
 */
export const placeOf = (view: Key & { step?: number }): Key => ({
  owner: view.step === undefined ? view.owner : `${view.owner}_${view.step}`,
  seq: view.seq,
});

export const compareKeys = (a: Key, b: Key): number =>
  a.seq - b.seq || Number(a.owner > b.owner) - Number(a.owner < b.owner);

/** How many chunks one query ranks: few at first, and more while the page does not fill. */
const FIRST_LOOK = 64;
const WIDE_LOOK = 1024;
/** How many archived chunks are opened together; small ones count a tenth. */
const WAVE = 5;

async function firstViews<S extends Subject>(
  env: Env,
  selection: Selection<S>,
  sign: 1 | -1,
  limit: number,
  isNext: (view: Views[S]) => boolean,
): Promise<Views[S][]> {
  let page: Views[S][] = [];
  const add = (views: Views[S][]): void => {
    const all = [...page, ...views.filter(isNext)].map((view) => ({ view, place: placeOf(view) }));
    all.sort((a, b) => sign * compareKeys(a.place, b.place));
    page = all
      .filter(({ place }, at) => at === 0 || compareKeys(place, all[at - 1]?.place as Key) !== 0)
      .slice(0, limit)
      .map(({ view }) => view);
  };
  if (selection.only) {
    const { subject, only } = selection;
    const pick = (record: unknown, owner: string): Views[S][] =>
      viewsOf(subject, owner, record as RecordOf<S>).filter((view) => isSelected(selection, view));
    const found = await readRecords(env, COLLECTION_OF[subject], only.keys, pick);
    add(found.flatMap((views) => views ?? []));
    return page;
  }

  const last = (): number =>
    page.length < limit ? END_OF_TIME : sign * (page.at(-1)?.seq as number);
  const opened = new Set<string>();
  const nameOf = ({ id, version }: Candidate): string => `${id} ${version}`;
  // The page has every view before this, times `sign`. Each round ranks what lies beyond it afresh,
  // so a chunk that is archived, merged or replayed into meanwhile is not missed.
  let reached = sign > 0 ? (selection.from ?? 0) : 1 - (selection.to ?? END_OF_TIME);
  for (let look = FIRST_LOOK; ;) {
    const rest = { ...selection, ...(sign > 0 ? { from: reached } : { to: 1 - reached }) };
    const { ranked, horizon } = await rank(env, rest, sign, look);
    let left = [...new Map(ranked.map((chunk) => [nameOf(chunk), chunk])).values()];
    for (;;) {
      left = left.filter(
        (chunk) => !opened.has(nameOf(chunk)) && chunk.best <= Math.min(last(), horizon),
      );
      if (left.length === 0) break;
      // Until the page is full, no more than are likely to fill it.
      const share = page.length < limit ? WAVE / (2 * limit) : 0;
      const [wave = []] = splitByWeight(left, WAVE, ({ object_key, lines, n }) =>
        object_key === null || lines
          ? Math.max(0.1, share * n)
          : Math.max(1, Math.min(share * n, WAVE / 2)),
      );
      for (const chunk of wave) opened.add(nameOf(chunk));
      await openCandidates(env, selection, wave, add);
    }
    if (last() < horizon) return page;
    look = horizon > reached ? Math.min(look * 4, WIDE_LOOK) : look * 4;
    reached = Math.max(reached, horizon);
  }
}

/** The next `limit` views. There may be more only if it gives that many. */
export function listViews<S extends Subject>(
  env: Env,
  selection: Selection<S>,
  { dir, after }: Walk,
  limit: number,
): Promise<Views[S][]> {
  const sign = dir === "asc" ? 1 : -1;
  const { from = 0, to = END_OF_TIME } = selection;
  const bounds =
    after && (sign > 0 ? { from: Math.max(from, after.seq) } : { to: Math.min(to, after.seq + 1) });
  const isNext = (view: Views[S]): boolean =>
    !after || sign * compareKeys(placeOf(view), after) > 0;
  return retrying(env, () => firstViews(env, { ...selection, ...bounds }, sign, limit, isNext));
}

export const OLDEST_FIRST: Walk = { dir: "asc", after: null };
export const NEWEST_FIRST: Walk = { dir: "desc", after: null };

/** All views of a selection with `only`, oldest first. */
export const allViews = <S extends Subject>(
  env: Env,
  selection: Selection<S> & Required<Pick<Selection<S>, "only">>,
): Promise<Views[S][]> => listViews(env, selection, OLDEST_FIRST, Number.POSITIVE_INFINITY);
