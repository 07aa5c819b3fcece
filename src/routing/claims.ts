import { among, each, exec, sql, tupleColumns } from "../store/sql";

/** The event that first had a dedup key, and when its request was received. */
export interface Claim {
  seq: number;
  at: number;
}

const SWEEP_ROWS = 5000;

/** A connection's dedup keys. There is no index on time: it would cost a written row per key. */
export class Claims {
  #sweptThrough = "";

  constructor(private readonly storage: DurableObjectStorage) {
    storage.sql.exec(
      "CREATE TABLE IF NOT EXISTS claims (key TEXT PRIMARY KEY, seq INTEGER, at INTEGER) WITHOUT ROWID",
    );
  }

  find(keys: string[]): Map<string, Claim> {
    if (keys.length === 0) return new Map();
    const rows = exec<Claim & { key: string }>(
      this.storage,
      sql`SELECT * FROM claims WHERE key IN ${among(keys)}`,
    );
    return new Map(rows.map((row) => [row.key, row]));
  }

  add(claims: Map<string, Claim>): void {
    if (claims.size === 0) return;
    const tuples = [...claims].map(([key, { seq, at }]) => [key, seq, at]);
    exec(
      this.storage,
      sql`INSERT OR REPLACE INTO claims SELECT ${tupleColumns(3)} FROM ${each(tuples)}`,
    );
  }

  /** A short key holds the text of the fields that it was made from, so erasing a request removes its claim. */
  forget(seqs: number[]): void {
    exec(this.storage, sql`DELETE FROM claims WHERE seq IN ${among(seqs)}`);
  }

  clear(): void {
    exec(this.storage, sql`DELETE FROM claims`);
  }

  get isEmpty(): boolean {
    return exec(this.storage, sql`SELECT 1 FROM claims LIMIT 1`).length === 0;
  }

  /** Deletes expired claims from the next slice of the table. Returns whether that was the last slice. */
  sweep(expiredBefore: number): boolean {
    const after = this.#sweptThrough;
    const [end] = exec<{ key: string }>(
      this.storage,
      sql`SELECT key FROM claims WHERE key > ${after} ORDER BY key LIMIT 1 OFFSET ${SWEEP_ROWS}`,
    );
    const inSlice = end ? sql`key > ${after} AND key <= ${end.key}` : sql`key > ${after}`;
    exec(this.storage, sql`DELETE FROM claims WHERE ${inSlice} AND at < ${expiredBefore}`);
    this.#sweptThrough = end?.key ?? "";
    return !end;
  }
}
