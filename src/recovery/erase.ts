import { connectionObject, destinationObject, type Env } from "../env";
import { drainSpool } from "../ingress/drain";
import { Refusal } from "../model/refusal";
import { mapInParallel } from "../runtime/waiting";
import { markErased } from "../store/erasures";
import { eventsOf, type Family, removeFamilies, requestKeysOf } from "../store/families";
import { sweepLitter } from "../store/litter";
import { isSpoolEmpty } from "../store/spool";
import { all, among, batch, sql } from "../store/sql";

const PATIENCE_MS = 5000;
const SWEEPS = 5;
const DRAIN_STEPS = 5;

export const beingErased = (): Refusal =>
  new Refusal(409, "request_erased", "The request is being erased, and cannot be sent again.");

/** Removes requests with their replays and all that came of them. D1 goes last, so that a failure can be repeated. */
export async function eraseRequests(env: Env, seqs: number[]): Promise<void> {
  const rows = await all<{ origin: number; source_id: string }>(
    env.DB,
    sql`SELECT DISTINCT coalesce(origin_seq, seq) AS origin, source_id FROM requests WHERE seq IN ${among(seqs)}`,
  );
  if (rows.length === 0) return;
  // An append that seemed to fail may have left a second copy there, which would come back.
  if (!(await isSpoolEmpty(env)) && (await drainSpool(env, DRAIN_STEPS)) !== "empty") {
    const message = "Webhooks wait in the spool, and may hold a copy. Try again once it is empty.";
    throw new Refusal(503, "spool_not_empty", message);
  }
  await markErased(
    env.DB,
    rows.map(({ origin }) => origin),
  );
  const families = rows.map(({ origin, source_id }): Family => [origin, source_id]);
  const connections = await all<{ id: string; destination_id: string }>(
    env.DB,
    sql`SELECT id, destination_id FROM connections WHERE source_id IN ${among(rows.map((row) => row.source_id))}`,
  );
  const requestSeqs = (await all<{ seq: number }>(env.DB, requestKeysOf(families))).map(
    ({ seq }) => seq,
  );
  const replays = await all<{ connection_id: string; seq: number }>(
    env.DB,
    sql`SELECT connection_id, seq FROM (${eventsOf(families)}) WHERE parent_seq IS NOT NULL`,
  );
  await mapInParallel(connections, async ({ id, destination_id }) => {
    if (!(await connectionObject(env, id).catchUp(PATIENCE_MS))) {
      throw new Refusal(
        503,
        "routing_behind",
        `Connection ${id} is still routing earlier requests. Try again shortly.`,
      );
    }
    await connectionObject(env, id).forget(requestSeqs);
    const ownReplays = replays
      .filter((replay) => replay.connection_id === id)
      .map(({ seq }) => seq);
    await destinationObject(env, destination_id).cancel(id, [...requestSeqs, ...ownReplays], true);
  });
  await batch(env.DB, removeFamilies(families, true));
  for (let sweeps = 0; sweeps < SWEEPS && (await sweepLitter(env)); sweeps++);
}
