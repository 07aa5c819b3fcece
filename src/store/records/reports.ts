// How destinations' events and attempts, and routers' executions, get into History.
import type { Env } from "../../env";
import type { OutcomeReport, ReportedAttempt, ReportedEvent } from "../../model/rpc/outcomes";
import { isWaiting } from "../../model/vocabulary";
import type { Item } from "../chunks/chunk";
import { check } from "../chunks/conflict";
import { readRecords } from "../chunks/locate";
import { commit, type Edit, planEdits } from "../chunks/replace";
import { each, first, type Sql, sql, tupleColumns } from "../sql";
import { stateNumber } from "../state";
import { type Execution, transformedItem } from "./execution";
import { eventsAt } from "./find";
import { retrying } from "./retrying";
import { addAttempt, applyState, type Key, originOf } from "./types";

const nameOf = (owner: string, seq: number): string => `${owner} ${seq}`;

/**
 * The ids of those requests that exist, by owner and `seq`. What is stored on the strength of that
 * must pass `checks`, or a record could outlive the erasure of its request.
 */
async function requestIds(
  env: Env,
  keys: Key[],
): Promise<{ ids: Map<string, string>; checks: Sql[] }> {
  if (keys.length === 0) return { ids: new Map(), checks: [] };
  const erasures = stateNumber("erasures");
  const before = await first<{ n: number }>(env.DB, sql`SELECT ${erasures} AS n`);
  const found = await readRecords(env, "requests", keys, ({ id }) => id, 1);
  const pairs = keys.flatMap(({ owner, seq }, at) =>
    found[at] ? [[nameOf(owner, seq), found[at]] as const] : [],
  );
  return { ids: new Map(pairs), checks: [check(sql`${erasures} = ${before?.n ?? 0}`)] };
}

interface News {
  key: Key;
  events: ReportedEvent[];
  attempts: ReportedAttempt[];
}

/** By delivery. */
async function newsOf(env: Env, reports: OutcomeReport[]): Promise<Map<string, News>> {
  const news = new Map<string, News>();
  const about = (owner: string, seq: number): News => {
    const known = news.get(nameOf(owner, seq));
    if (known) return known;
    const added = { key: { owner, seq }, events: [], attempts: [] };
    news.set(nameOf(owner, seq), added);
    return added;
  };
  const origins = new Map<string, number>();
  for (const event of reports.flatMap(({ events }) => events)) {
    about(event.connection_id, originOf(event)).events.push(event);
    origins.set(nameOf(event.connection_id, event.seq), originOf(event));
  }
  const attempts = reports.flatMap((report) => report.attempts);
  const originOfAttempt = (attempt: ReportedAttempt): number | undefined =>
    attempt.origin_seq ?? origins.get(nameOf(attempt.connection_id, attempt.event_seq));
  const unplaced = attempts
    .filter((attempt) => originOfAttempt(attempt) === undefined)
    .map(({ connection_id, event_seq }) => ({ owner: connection_id, seq: event_seq }));
  for (const event of unplaced.length > 0 ? await eventsAt(env, unplaced) : []) {
    origins.set(nameOf(event.owner, event.seq), originOf(event));
  }
  for (const attempt of attempts) {
    const origin = originOfAttempt(attempt);
    if (origin !== undefined) about(attempt.connection_id, origin).attempts.push(attempt);
  }
  return news;
}

/** Alerts count events by when they failed for good. */
const noteFailures = (failed: ReportedEvent[]): Sql =>
  sql`INSERT INTO failures (second, connection_id, error_code, n)
    SELECT ${tupleColumns(3)}, count(*)
    FROM ${each(failed.map((e) => [Math.floor(e.stamp / 1e6), e.connection_id, e.error_code]))}
    WHERE true GROUP BY 1, 2, 3 ON CONFLICT DO UPDATE SET n = n + excluded.n`;

const advanceCursors = (cursors: OutcomeReport["cursors"]): Sql =>
  sql`UPDATE connections SET routed_seq = max(routed_seq, value ->> 'routed_seq'),
      replayed_seq = max(replayed_seq, value ->> 'replayed_seq')
    FROM ${each(cursors)} WHERE connections.id = value ->> 'connection_id'`;

const hasWaiting = (items: Item<"deliveries">[]): boolean =>
  items.some(({ record }) => record.events.some(({ status }) => isWaiting(status)));

/** Safe to repeat and to reorder. Records of a request that has been erased are dropped. */
export async function recordReports(env: Env, reports: OutcomeReport[]): Promise<void> {
  const news = await newsOf(env, reports);
  const cursors = reports.flatMap((report) => report.cursors);
  const newsAt = (owner: string, seq: number): News => news.get(nameOf(owner, seq)) as News;

  await retrying(env, async () => {
    let [requests, failed, done] = [
      await requestIds(env, []),
      [] as ReportedEvent[],
      [] as string[],
    ];
    const prepare = async (edits: Edit<"deliveries">[]): Promise<void> => {
      const unknown = edits.flatMap(({ owner, items, seqs }) =>
        seqs.flatMap((seq) => {
          const stored = items.get(seq)?.record.events;
          const added = newsAt(owner, seq).events.filter(
            (e) => !stored?.some((known) => known.seq === e.seq),
          );
          return added.map(({ request_seq }) => ({ owner, seq: request_seq }));
        }),
      );
      [requests, failed, done] = [await requestIds(env, unknown), [], []];
    };
    const edit = ({ owner, items, seqs }: Edit<"deliveries">): boolean => {
      for (const seq of seqs) {
        done.push(nameOf(owner, seq));
        const delivery = items.get(seq)?.record ?? { seq, events: [] };
        const { events, attempts } = newsAt(owner, seq);
        for (const event of events) {
          const { connection_id: _owner, attempt_seqs: _attempts, ...state } = event;
          const known = delivery.events.find((stored) => stored.seq === state.seq);
          const requestId = known?.request_id ?? requests.ids.get(nameOf(owner, state.request_seq));
          if (requestId === undefined) continue;
          if (state.status === "FAILED" && known?.status !== "FAILED") failed.push(event);
          applyState(delivery, state, requestId);
        }
        for (const {
          connection_id: _owner,
          event_seq,
          origin_seq: _origin,
          ...attempt
        } of attempts) {
          const event = delivery.events.find((stored) => stored.seq === event_seq);
          if (event) addAttempt(event, attempt);
        }
        if (delivery.events.length > 0) items.set(seq, { record: delivery });
      }
      return true;
    };
    const keys = [...news.values()].map(({ key }) => key);
    if (keys.length === 0 && cursors.length > 0) await commit(env, [], [advanceCursors(cursors)]);
    for await (const replacements of planEdits(env, "deliveries", keys, {
      prepare,
      edit,
      unarchives: hasWaiting,
    })) {
      // A cursor says that all before it is recorded, so it goes with the last part.
      const isLast = done.length === news.size;
      await commit(env, replacements, [
        ...requests.checks,
        ...(failed.length > 0 ? [noteFailures(failed)] : []),
        ...(isLast && cursors.length > 0 ? [advanceCursors(cursors)] : []),
      ]);
      for (const name of done) news.delete(name);
    }
  });
}

/**
 * Replaces what an interrupted run stored for these events. Skips those whose request was erased.
 */
export async function recordExecutions(env: Env, executions: Execution[]): Promise<void> {
  const byEvent = Map.groupBy(executions, ({ connection_id, seq }) => nameOf(connection_id, seq));
  const firsts = [...byEvent.values()].map((steps) => steps[0] as Execution);
  await retrying(env, async () => {
    const requests = await requestIds(
      env,
      firsts.map(({ connection_id, request_seq }) => ({ owner: connection_id, seq: request_seq })),
    );
    const edit = ({ owner, items, seqs }: Edit<"executions">): boolean => {
      for (const seq of seqs) {
        const steps = byEvent.get(nameOf(owner, seq)) ?? [];
        const requestId = requests.ids.get(nameOf(owner, steps[0]?.request_seq ?? 0));
        if (requestId !== undefined) items.set(seq, transformedItem(steps, requestId));
      }
      return true;
    };
    const keys = firsts.map(({ connection_id, seq }) => ({ owner: connection_id, seq }));
    for await (const replacements of planEdits(env, "executions", keys, { edit })) {
      await commit(env, replacements, requests.checks);
    }
  });
}
