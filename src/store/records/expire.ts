// Retention. It goes through a source's oldest request chunks, and removes each family in them
// whose every record finished before the cut-off. Whatever has to stay is written to a new chunk,
// so one waiting event keeps no other webhook's payload.
import { type Env, numericVariable } from "../../env";
import { DAY_MS } from "../../model/settings";
import { isWaiting } from "../../model/vocabulary";
import { all, raw, run, sql } from "../sql";
import { IS_BEHIND } from "./backlog";
import { CANDIDATE, type Candidate, openCandidates } from "./candidates";
import { expireFamilies } from "./remove";
import { retrying } from "./retrying";
import { originOf } from "./types";

/** What had to stay is looked at again after this long, at most. */
const REVIEW_MS = 3_600_000;
/**
 * A chunk that has partly expired waits for this share of the period, to be rewritten less often.
 */
const SLACK = 1 / 30;
const CHUNKS_PER_SOURCE = 4;

export interface ExpiredChunk extends Candidate {
  /** The `seq` before which records have expired, and the same for requests that are routed. */
  cutoff: number;
  routed: number;
}

/** The oldest few chunks of each source in which something may have expired, oldest first. */
export function findExpired(env: Env, limit: number): Promise<ExpiredChunk[]> {
  const now = Date.now();
  const days = sql`coalesce(s.config ->> 'retention_days',
    ${numericVariable(env, "RETENTION_DAYS")})`;
  return all(
    env.DB,
    sql`WITH periods AS MATERIALIZED (SELECT s.id, ${days} * ${DAY_MS} AS ms FROM sources s),
      bounds AS MATERIALIZED (
        SELECT s.id, ms, (${now} - ms) * 1000 AS cutoff, (SELECT coalesce(min(n.routed_seq), 9e15)
          FROM connections n WHERE n.source_id = s.id AND ${IS_BEHIND}) AS routed
        FROM periods s)
      SELECT ${CANDIDATE}, b.cutoff, b.routed FROM bounds b CROSS JOIN chunks c ON c.id IN (
        SELECT id FROM chunks INDEXED BY chunks_key
        WHERE collection = 'requests' AND owner = b.id AND first_key < min(b.cutoff, b.routed + 1)
          AND (last_key < b.cutoff OR first_key < b.cutoff - b.ms * 1000 * ${SLACK})
          AND coalesce(reviewed_at, 0) < ${now} - min(b.ms, ${REVIEW_MS})
        ORDER BY first_key LIMIT ${raw(`${CHUNKS_PER_SOURCE}`)})
      ORDER BY c.first_key LIMIT ${limit}`,
  );
}

/** Returns how many families it removed. */
export async function expireChunk(env: Env, chunk: ExpiredChunk): Promise<number> {
  const { owner, from, to, cutoff, routed } = chunk;
  const stays = (seq: number): boolean => seq >= cutoff || seq > routed;
  const origins = new Set<number>();
  // By its range: an earlier removal may have replaced the chunk.
  await retrying(env, () =>
    openCandidates(env, { subject: "requests" }, [{ ...chunk, object_key: null }], (requests) => {
      for (const request of requests) if (!stays(request.seq)) origins.add(originOf(request));
    }),
  );
  const review = sql`UPDATE chunks SET reviewed_at = ${Date.now()}
    WHERE collection = 'requests' AND owner = ${owner} AND first_key BETWEEN ${from}
      AND ${Math.min(to, cutoff)}`;
  try {
    return await expireFamilies(env, owner, [...origins], {
      replay: stays,
      delivery: ({ events }) =>
        events.some(
          ({ status, seq, stamp }) => isWaiting(status) || Math.max(seq, stamp) >= cutoff,
        ),
    });
  } finally {
    // Also after a failure, so that the chunks behind this one get their turn.
    await run(env.DB, review);
  }
}
