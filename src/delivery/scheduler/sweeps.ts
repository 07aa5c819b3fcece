// Work on all the jobs of a connection, a page at a time: after a pause, a disabling or a change of
// keys, and when jobs grow too old. Progress is kept in the account, so a restart carries on.

import type { Ending, Job, JobKeys } from "../../model/rpc/job";
import { seqToMs } from "../../model/syntax/ids";
import { BLOCKED, type Entry, isLeased, orderKeyOf, unblocked } from "./entry";
import type { Events } from "./events";

const PAGE = 1000;
export const REKEY_PAGE = 500;

/** The connections whose settings no longer match what their jobs show, or their keys. */
export function outdated(events: Events): string[] {
  const hasJobs = (id: string): boolean =>
    events.backlog.after(id, 0, 1).length > 0 ||
    [...events.backlog.fresh].some(({ job }) => job.connectionId === id);
  return events.accounts().flatMap(([id, account]) => {
    const { closed, keyScope } = events.connection(id);
    const differs = events.modeOf(id) !== account.mode || keyScope !== account.keyScope;
    return differs || (closed && !account.closing && hasJobs(id)) ? id : [];
  });
}

export function startSweeps(events: Events, ids: string[]): void {
  events.announce(events.backlog.spill(Infinity));
  for (const [id, account] of events.accounts().filter(([id]) => ids.includes(id))) {
    const mode = events.modeOf(id);
    const { closed: ending, keyScope } = events.connection(id);
    if (ending) account.closing = { ending, through: Math.max(account.routed, account.replayed) };
    // What shows as SCHEDULED is about to be sent anyway, and rewriting it would only cost rows.
    const isAboutToGo = account.mode === "gated" && mode === "flowing";
    if (ending || (mode !== account.mode && !isAboutToGo)) account.sweptTo = 0;
    if (keyScope !== (account.keyScope ?? keyScope)) account.rekeyedTo = 0;
    Object.assign(account, { mode, keyScope });
  }
}

/** Ends one page of jobs, or announces their new status. */
export function sweep(events: Events): void {
  const [id, account] = events.accounts().find(([, { sweptTo }]) => sweptTo !== undefined) ?? [];
  if (!id || !account) return;
  const page = events.backlog.after(id, account.sweptTo ?? 0, PAGE);
  const { closing } = account;
  account.sweptTo = page.length === PAGE ? page.at(-1)?.job.seq : undefined;
  if (account.sweptTo === undefined) account.closing = undefined;
  const waiting = page.filter((entry) => !isLeased(entry));
  const ends = ({ job }: Entry): boolean => job.seq <= (closing?.through ?? 0);
  const staying = waiting.filter((entry) => !ends(entry));
  const newlyHeld = staying.filter(
    (entry) => entry.job.trigger !== "UNPAUSE" && events.statusOf(entry) === "HOLD",
  );
  for (const { job } of newlyHeld) job.trigger = "UNPAUSE";
  events.backlog.table.put(newlyHeld);
  events.announce(staying);
  if (closing) events.end(waiting.filter(ends), closing.ending);
}

/**
 * Gives one page of jobs their new keys, as far as `keysOf` knows them. Going oldest first, a job
 * is blocked exactly if an earlier one has its key. None of the connection's jobs may be leased.
 */
export function rekey(events: Events, id: string, keysOf: (job: Job) => JobKeys | undefined): void {
  const { backlog, state } = events;
  const account = state.accounts[id];
  if (account?.rekeyedTo === undefined) return;
  backlog.reload(id);
  const all = backlog.after(id, account.rekeyedTo, REKEY_PAGE);
  const unknown = all.findIndex(({ job }) => !keysOf(job));
  const page = unknown < 0 ? all : all.slice(0, unknown);
  const before = page.map((entry) => events.statusOf(entry));
  for (const entry of page) entry.job = { ...entry.job, ...keysOf(entry.job) };
  const keys = page.flatMap(({ job }) => orderKeyOf(job) ?? []);
  const inUse = backlog.table.keysInUse(keys, account.rekeyedTo + 1);
  for (const entry of page) {
    const key = orderKeyOf(entry.job);
    entry.state = key !== null && inUse.has(key) ? BLOCKED : unblocked(entry.job, events.now());
    if (key !== null) inUse.add(key);
  }
  backlog.table.put(page);
  events.announce(page.filter((entry, place) => events.statusOf(entry) !== before[place]));
  const isDone = unknown < 0 && page.length < REKEY_PAGE;
  account.rekeyedTo = isDone ? undefined : (page.at(-1)?.job.seq ?? account.rekeyedTo);
}

export const expiresAt = (job: Job, maxAge: number): number => seqToMs(job.seq) + maxAge;

/** Ends a page of each connection's jobs that are too old. Returns when the next one will be. */
export function expire(events: Events, maxAge: number): number {
  const { backlog } = events;
  const message = `It waited longer than its destination's max_age of ${maxAge} ms`;
  const ending: Ending = { status: "FAILED", error: "EXPIRED", message };
  const isOld = ({ job }: Entry): boolean => expiresAt(job, maxAge) <= events.now();
  const waiting = (entries: Iterable<Entry>): Entry[] => [...entries].filter((e) => !isLeased(e));
  const oldest = (id: string, count: number): Entry[] => {
    // Leased jobs are passed over. They count again when they come back.
    for (let seq = 0; ;) {
      const page = backlog.after(id, seq, count);
      if (waiting(page).length > 0 || page.length < count) return waiting(page);
      seq = page.at(-1)?.job.seq as number;
    }
  };
  events.end(waiting(backlog.fresh).filter(isOld), ending);
  const next = events.accounts().flatMap(([id]) => {
    if (oldest(id, 20).some(isOld)) events.end(oldest(id, PAGE).filter(isOld), ending);
    return oldest(id, 20).slice(0, 1);
  });
  return [...next, ...waiting(backlog.fresh)].reduce(
    (at, { job }) => Math.min(at, expiresAt(job, maxAge)),
    Infinity,
  );
}
