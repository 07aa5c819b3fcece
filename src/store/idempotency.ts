// A call's Idempotency-Key is stored in the transaction that does the call's work. Of two calls
// with one key the second transaction fails on the primary key, so the work is done once.
import { DAY_MS } from "../model/settings";
import { first, run, type Sql, sql } from "./sql";

const KEPT_MS = DAY_MS;

export interface IdempotencyKey {
  id: string;
  fingerprint: string;
}

/** Statements for the transaction of a change, given what the change makes. */
export type Alongside = (result: object) => Sql[];

export const readIdempotencyKey = (
  db: D1Database,
  { id }: IdempotencyKey,
): Promise<{ fingerprint: string; result: string } | null> =>
  first(
    db,
    sql`SELECT fingerprint, result FROM idempotency_keys
      WHERE id = ${id} AND created_at >= ${Date.now() - KEPT_MS}`,
  );

export const spendIdempotencyKey = ({ id, fingerprint }: IdempotencyKey, result: object): Sql[] => [
  sql`DELETE FROM idempotency_keys WHERE id = ${id} AND created_at < ${Date.now() - KEPT_MS}`,
  sql`INSERT INTO idempotency_keys (id, fingerprint, result, created_at)
    VALUES (${id}, ${fingerprint}, ${JSON.stringify(result)}, ${Date.now()})`,
];

export async function amendIdempotentResult(
  db: D1Database,
  { id }: IdempotencyKey,
  result: unknown,
): Promise<void> {
  await run(
    db,
    sql`UPDATE idempotency_keys SET result = ${JSON.stringify(result)} WHERE id = ${id}`,
  );
}

export const expireIdempotencyKeys = (now: number): Sql =>
  sql`DELETE FROM idempotency_keys WHERE id IN (
    SELECT id FROM idempotency_keys WHERE created_at < ${now - KEPT_MS} LIMIT 5000)`;
