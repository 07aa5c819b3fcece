// A connection's dedup keys. Deleting a row is billed like writing one and dropping a table is
// free, so keys go into a table `keys_<second>`, which takes new keys until that second and is
// dropped whole one window later. There are seldom more than three.
import { among, each, exec, raw, type Sql, sql, tupleColumns } from "../store/sql";

/** The event that first had a dedup key, and when its request was received. */
export interface Claim {
  key: string;
  seq: number;
  at: number;
}

/** A table takes keys for as long as the window, and at least this long. */
const MIN_PERIOD_MS = 600_000;
/** For duplicates that are still on their way to the log when a window ends. */
const GRACE_MS = 300_000;

const tableOf = (closesAt: number): Sql => raw(`keys_${closesAt / 1000}`);
const wholeSecond = (ms: number): number => Math.floor(ms / 1000) * 1000;

/** Release 0.1.0's one table becomes a table that has just closed. */
export function adoptClaimsTable(storage: DurableObjectStorage): void {
  if (exec(storage, sql`SELECT 1 FROM sqlite_master WHERE name = 'claims'`).length === 0) return;
  exec(storage, sql`ALTER TABLE claims RENAME TO ${tableOf(wholeSecond(Date.now()))}`);
}

export class DedupKeys {
  /** When each table closes, the earliest first. */
  #tables: number[] = [];
  /** A query for each, built once, since one may run for every webhook. */
  #lookUps: string[] = [];

  constructor(private readonly storage: DurableObjectStorage) {
    this.reload();
  }

  /** After a transaction that may have been rolled back. */
  reload(): void {
    const query = sql`SELECT substr(name, 6) * 1000 AS closes FROM sqlite_master
      WHERE type = 'table' AND name GLOB 'keys_*' ORDER BY 1`;
    this.#tables = exec<{ closes: number }>(this.storage, query).map(({ closes }) => closes);
    this.#lookUps = this.#tables.map(
      (closesAt) =>
        `SELECT w.key AS position, c.seq FROM json_each(?) w CROSS JOIN ${tableOf(closesAt).text} c
          ON c.key = w.value ->> 0 AND c.at > w.value ->> 1 AND c.at < w.value ->> 2`,
    );
  }

  /** For each, the `seq` of an event with its key that was received less than `window` from it. */
  find(wanted: Omit<Claim, "seq">[], window: number): (number | undefined)[] {
    const found: (number | undefined)[] = wanted.map(() => undefined);
    const tuples = JSON.stringify(wanted.map(({ key, at }) => [key, at - window, at + window]));
    for (const query of this.#lookUps) {
      const rows = this.storage.sql.exec<{ position: number; seq: number }>(query, tuples);
      for (const { position, seq } of rows.toArray()) found[position] ??= seq;
    }
    return found;
  }

  /** A key may have several claims: a backfill claims it in the past, beside a live webhook. */
  add(claims: Claim[], window: number, now: number): void {
    if (claims.length === 0) return;
    const table = tableOf(this.#openTable(Math.max(window, MIN_PERIOD_MS), now));
    const tuples = claims.map(({ key, seq, at }) => [key, seq, at]);
    exec(
      this.storage,
      sql`INSERT OR IGNORE INTO ${table} SELECT ${tupleColumns(3)} FROM ${each(tuples)}`,
    );
  }

  /** A short key holds the text of its fields, so erasing a request removes its claim. */
  forget(seqs: number[]): void {
    for (const closesAt of this.#tables) {
      exec(this.storage, sql`DELETE FROM ${tableOf(closesAt)} WHERE seq IN ${among(seqs)}`);
    }
  }

  /** When the first table can go; undefined without any. */
  nextExpiry(window: number): number | undefined {
    return this.#tables[0] && this.#tables[0] + window + GRACE_MS;
  }

  dropExpired(window: number, now: number): void {
    while ((this.nextExpiry(window) ?? Number.POSITIVE_INFINITY) <= now) {
      exec(this.storage, sql`DROP TABLE ${tableOf(this.#tables[0] as number)}`);
      this.reload();
    }
  }

  clear(): void {
    this.dropExpired(0, Number.MAX_SAFE_INTEGER);
  }

  #openTable(period: number, now: number): number {
    const open = this.#tables.find((closesAt) => closesAt > now && closesAt <= now + period);
    if (open) return open;
    const closesAt = wholeSecond(now + period);
    exec(
      this.storage,
      sql`CREATE TABLE ${tableOf(closesAt)}
        (key TEXT, seq INTEGER, at INTEGER, PRIMARY KEY (key, at)) WITHOUT ROWID`,
    );
    this.reload();
    return closesAt;
  }
}
