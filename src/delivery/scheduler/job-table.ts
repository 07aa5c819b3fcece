import { splitByWeight } from "../../runtime/split";
import { among, each, eachTuple, exec, type Sql, sql, tupleColumns } from "../../store/sql";
import { BLOCKED, type Entry, orderKeyOf, READY, shareOf, type Waiting, waitingOf } from "./entry";

/** A statement's parameter may have 2 MB, and a job with 200 attempts takes 4 KB. */
const ROWS_PER_INSERT = 400;

// The `slot` column sorts a queue: blocked jobs, then ready ones, then timed ones by their time.
const slotOf = (state: Waiting): number =>
  state.kind === "timed" ? state.at : state.kind === "ready" ? 0 : -1;
const stateOf = (slot: number): Waiting =>
  slot > 0 ? { kind: "timed", at: slot } : slot === 0 ? READY : BLOCKED;

/** `seq` is that of its next job. */
export interface ListedKey {
  key: string;
  seq: number;
}

export interface KeyCount {
  key: string;
  backlog: number;
}

/** The jobs on disk. A queue's name is its share's followed by its fair key. */
export class JobTable {
  constructor(private readonly storage: DurableObjectStorage) {}

  put(entries: Entry[]): void {
    for (const chunk of splitByWeight(entries, ROWS_PER_INSERT)) {
      const rows = chunk.map((entry) => {
        const { job } = entry;
        const queue = shareOf(job) + (job.fairKey ?? "");
        return [job.connectionId, job.seq, queue, slotOf(waitingOf(entry)), orderKeyOf(job), job];
      });
      const values = sql`SELECT ${tupleColumns(6)} FROM ${eachTuple(rows)}`;
      exec(this.storage, sql`INSERT OR REPLACE INTO waiting_jobs ${values}`);
    }
  }

  remove(entries: Entry[]): void {
    for (const [id, own] of Map.groupBy(entries, ({ job }) => job.connectionId)) {
      const seqs = among(own.map(({ job }) => job.seq));
      exec(
        this.storage,
        sql`DELETE FROM waiting_jobs WHERE connection_id = ${id} AND seq IN ${seqs}`,
      );
    }
  }

  clear(): void {
    exec(this.storage, sql`DELETE FROM waiting_jobs`);
  }

  ready(queue: string, except: number[], limit: number): Entry[] {
    return this.#select(sql`WHERE queue = ${queue} AND slot = 0 AND seq NOT IN ${among(except)}
      ORDER BY seq LIMIT ${limit}`);
  }

  /** The first `limit` ready jobs of each of a connection's queues, oldest first. */
  firstReady(connectionId: string, queues: string[], limit: number): Entry[] {
    return this.#select(sql`WHERE connection_id = ${connectionId} AND seq IN (
      SELECT first.value FROM ${each(queues)} q, json_each((SELECT json_group_array(seq) FROM (
        SELECT seq FROM waiting_jobs WHERE queue = q.value AND slot = 0
        ORDER BY seq LIMIT ${limit}))) first) ORDER BY seq`);
  }

  /** The timed jobs whose time has come, the longest overdue first. */
  due(queue: string, except: number[], now: number, limit: number): Entry[] {
    return this.#select(sql`WHERE queue = ${queue} AND slot BETWEEN 1 AND ${now}
      AND seq NOT IN ${among(except)} ORDER BY slot, seq LIMIT ${limit}`);
  }

  /** The earliest time of a queue's timed jobs that is later than `after`. */
  nextDue(queue: string, after: number): number {
    const query = sql`SELECT slot FROM waiting_jobs WHERE queue = ${queue} AND slot > ${after}
      ORDER BY slot LIMIT 1`;
    return exec<{ slot: number }>(this.storage, query)[0]?.slot ?? Infinity;
  }

  /** A share's fair keys in order, starting after one of them or else at the beginning. */
  keysOf(share: string, after: string | undefined, limit: number): ListedKey[] {
    const start = after === undefined ? sql`queue >= ${share}` : sql`queue > ${share + after}`;
    const inShare = sql`queue < ${endOf(share)}`;
    const query = sql`WITH RECURSIVE found (name) AS (
        SELECT min(queue) FROM waiting_jobs WHERE ${start} AND ${inShare}
        UNION ALL SELECT (SELECT min(queue) FROM waiting_jobs WHERE queue > name AND ${inShare})
        FROM found WHERE name IS NOT NULL LIMIT ${limit}
      ) SELECT substr(name, ${share.length + 1}) AS key, coalesce((SELECT seq FROM waiting_jobs
        WHERE queue = name AND slot >= 0 ORDER BY slot, seq LIMIT 1), 0) AS seq
      FROM found WHERE name IS NOT NULL`;
    return exec(this.storage, query);
  }

  /** Those of the queues that have timed jobs. */
  withTimedJobs(queues: string[]): Set<string> {
    const query = sql`SELECT value FROM ${each(queues)}
      WHERE EXISTS (SELECT 1 FROM waiting_jobs WHERE queue = value AND slot > 0)`;
    return new Set(exec<{ value: string }>(this.storage, query).map(({ value }) => value));
  }

  /** A connection's fair keys with the most jobs. `others` are those of jobs without rows. */
  longestKeys(connectionId: string, others: string[], limit: number): KeyCount[] {
    const all = `${connectionId}/`;
    const query = sql`SELECT key, count(*) AS backlog FROM (
        SELECT substr(queue, ${all.length + "live/".length + 1}) AS key
        FROM waiting_jobs WHERE queue > ${all} AND queue < ${endOf(all)}
        UNION ALL SELECT value FROM ${each(others)}
      ) WHERE key != '' GROUP BY key ORDER BY backlog DESC, key LIMIT ${limit}`;
    return exec(this.storage, query);
  }

  find(connectionId: string, seqs: number[]): Entry[] {
    if (seqs.length === 0) return [];
    return this.#select(sql`WHERE connection_id = ${connectionId} AND seq IN ${among(seqs)}`);
  }

  /** A connection's jobs, oldest first. */
  after(connectionId: string, seq: number, limit: number): Entry[] {
    return this.#select(
      sql`WHERE connection_id = ${connectionId} AND seq > ${seq} ORDER BY seq LIMIT ${limit}`,
    );
  }

  /** Those of the order keys that a job before `seq` has. */
  keysInUse(keys: string[], seq = Number.MAX_SAFE_INTEGER): Set<string> {
    if (keys.length === 0) return new Set();
    const query = sql`SELECT value FROM ${each(keys)}
      WHERE EXISTS (SELECT 1 FROM waiting_jobs WHERE order_key = value AND seq < ${seq})`;
    return new Set(exec<{ value: string }>(this.storage, query).map(({ value }) => value));
  }

  /** Whether at least so many jobs are blocked behind these order keys. */
  hasBlocked(keys: string[], count: number): boolean {
    if (keys.length === 0) return false;
    const query = sql`SELECT 1 FROM waiting_jobs WHERE order_key IN ${among(keys)} AND slot < 0
      LIMIT 1 OFFSET ${count - 1}`;
    return exec(this.storage, query).length > 0;
  }

  /** The earliest jobs of an order key. */
  withKey(key: string, limit: number): Entry[] {
    return this.#select(sql`WHERE order_key = ${key} ORDER BY seq LIMIT ${limit}`);
  }

  #select(clauses: Sql): Entry[] {
    const query = sql`SELECT slot, job FROM waiting_jobs ${clauses}`;
    return exec<{ slot: number; job: string }>(this.storage, query).map(({ slot, job }) => ({
      job: JSON.parse(job),
      state: stateOf(slot),
    }));
  }
}

/** Just past every name that starts with `prefix`, which ends in "/". */
const endOf = (prefix: string): string => `${prefix.slice(0, -1)}0`;
