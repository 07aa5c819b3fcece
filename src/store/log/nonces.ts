// Some providers sign a token and nothing of the event. The first body that comes with such a token
// claims it, so that the signature cannot be used for another.
import { all, each, sql, tupleColumns } from "../sql";

export interface NonceUse {
  source_id: string;
  nonce: string;
  body_hash: string;
}

export const NONCE_REUSED = {
  cause: "SOURCE_AUTH_FAILED",
  message: "This signature was used before, with another body",
} as const;

/** Returns the uses whose nonce belongs to another body. Safe to repeat. */
export async function claimNonces(db: D1Database, uses: NonceUse[]): Promise<Set<NonceUse>> {
  if (uses.length === 0) return new Set();
  const tuples = uses.map(({ source_id, nonce, body_hash }) => [source_id, nonce, body_hash]);
  const claims = await all<NonceUse>(
    db,
    sql`INSERT INTO nonces (source_id, nonce, body_hash, seen_at)
      SELECT ${tupleColumns(3)}, ${Date.now()} FROM ${each(tuples)} WHERE true
      ON CONFLICT DO UPDATE SET body_hash = body_hash RETURNING source_id, nonce, body_hash`,
  );
  const textOf = (use: NonceUse): string => `${use.source_id} ${use.body_hash} ${use.nonce}`;
  const claimed = new Set(claims.map(textOf));
  return new Set(uses.filter((use) => !claimed.has(textOf(use))));
}
