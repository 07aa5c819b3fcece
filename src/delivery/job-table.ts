import type { Job } from "../model/job";
import type { Parcel } from "../store/parcels";
import { among, each, eachTuple, exec, raw, type Sql, sql, tupleColumns } from "../store/sql";

/** A job's slot is one of these, or the time at which it falls due. */
export const BLOCKED = -1;
export const READY = 0;

/** A job, and what its destination object knows about it. */
export interface Item {
  job: Job;
  slot: number;
  /** Whether the table has it. A job that is sent within moments of its arrival never gets a row. */
  stored: boolean;
  arrivedAt?: number;
  /** Null when it turned out to be gone. */
  parcel?: Parcel | null;
  inFlight?: boolean;
  /** An event replay arrived while this was in flight, and takes the place of its retries. */
  superseded?: boolean;
  /** Its request was erased while this was in flight. The reply may quote it, so it is not stored. */
  erased?: boolean;
}

/** Where a walk through a connection's jobs has got to. */
export type Position = [line: string, slot: number, seq: number];

/** A connection has two lines, which take turns: live traffic and bulk replays. */
export const linesOf = (connectionId: string): [string, string] => [
  connectionId,
  `${connectionId}+`,
];
export const lineOf = ({ connectionId, replay }: Job): string =>
  replay?.kind === "bulk" ? `${connectionId}+` : connectionId;
export const orderKeyOf = ({ connectionId, orderKey }: Job): string | null =>
  orderKey === undefined ? null : `${connectionId} ${orderKey}`;

/** The waiting jobs on disk. The primary key is the order of sending, so a plain job touches no other index. */
export class JobTable {
  constructor(private readonly storage: DurableObjectStorage) {
    storage.sql.exec(`
      CREATE TABLE IF NOT EXISTS jobs (
        line TEXT, slot INTEGER, seq INTEGER, order_key TEXT, job TEXT, PRIMARY KEY (line, slot, seq)) WITHOUT ROWID;
      CREATE INDEX IF NOT EXISTS jobs_timed ON jobs (line, seq) WHERE slot > 0;
      CREATE INDEX IF NOT EXISTS jobs_ordered ON jobs (order_key, seq) WHERE order_key IS NOT NULL`);
  }

  put(items: Item[]): void {
    if (items.length === 0) return;
    const tuples = items.map(({ job, slot }) => [lineOf(job), slot, job.seq, orderKeyOf(job), job]);
    exec(
      this.storage,
      sql`INSERT OR REPLACE INTO jobs SELECT ${tupleColumns(5)} FROM ${eachTuple(tuples)}`,
    );
    for (const item of items) item.stored = true;
  }

  remove(items: Item[]): void {
    const keys = items
      .filter(({ stored }) => stored)
      .map(({ job, slot }) => [lineOf(job), slot, job.seq]);
    if (keys.length === 0) return;
    exec(
      this.storage,
      sql`DELETE FROM jobs WHERE (line, slot, seq) IN (SELECT ${tupleColumns(3)} FROM ${each(keys)})`,
    );
  }

  clear(): void {
    exec(this.storage, sql`DELETE FROM jobs`);
  }

  ready(line: string, except: number[], limit: number): Item[] {
    return this.#select(
      sql`jobs WHERE line = ${line} AND slot = 0 AND seq NOT IN ${among(except)} ORDER BY seq LIMIT ${limit}`,
    );
  }

  /** Those whose time has come, the longest overdue first. */
  timed(line: string, except: number[], now: number, limit: number): Item[] {
    return this.#select(
      sql`jobs WHERE line = ${line} AND slot BETWEEN 1 AND ${now} AND seq NOT IN ${among(except)}
        ORDER BY slot, seq LIMIT ${limit}`,
    );
  }

  nextDue(line: string, now: number): number {
    const query = sql`SELECT slot FROM jobs WHERE line = ${line} AND slot > ${now} ORDER BY slot LIMIT 1`;
    return exec<{ slot: number }>(this.storage, query)[0]?.slot ?? Number.POSITIVE_INFINITY;
  }

  find(connectionId: string, seqs: number[]): Item[] {
    const wanted = sql`line IN ${among(linesOf(connectionId))} AND seq IN ${among(seqs)}`;
    return [
      ...this.#select(sql`jobs WHERE slot IN (-1, 0) AND ${wanted}`),
      ...this.#select(sql`jobs INDEXED BY jobs_timed WHERE slot > 0 AND ${wanted}`),
    ];
  }

  after(connectionId: string, [line, slot, seq]: Position, limit: number): Item[] {
    return this.#select(
      sql`jobs WHERE (line, slot, seq) > (${line}, ${slot}, ${seq}) AND line <= ${linesOf(connectionId)[1]}
        ORDER BY line, slot, seq LIMIT ${limit}`,
    );
  }

  keysInUse(keys: string[]): Set<string> {
    if (keys.length === 0) return new Set();
    const query = sql`SELECT value FROM ${each(keys)} WHERE EXISTS (SELECT 1 FROM jobs WHERE order_key = value)`;
    return new Set(exec<{ value: string }>(this.storage, query).map(({ value }) => value));
  }

  /** The earliest job of each key. */
  firstOf(keys: string[]): Item[] {
    if (keys.length === 0) return [];
    const earliest = raw("(SELECT min(seq) FROM jobs WHERE order_key = k.value)");
    return this.#select(
      sql`${each(keys)} k CROSS JOIN jobs ON order_key = k.value AND seq = ${earliest}`,
    );
  }

  #select(from: Sql): Item[] {
    const rows = exec<{ slot: number; job: string }>(
      this.storage,
      sql`SELECT slot, job FROM ${from}`,
    );
    return rows.map(({ slot, job }) => ({ job: JSON.parse(job), slot, stored: true }));
  }
}
