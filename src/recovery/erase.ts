import { connectionObject, destinationObject, type Env } from "../env";
import { drainSpool } from "../ingress/drain";
import { Refusal } from "../model/refusal";
import { mapInParallel } from "../runtime/waiting";
import { isConverting } from "../store/format1/convert";
import { isSpoolEmpty } from "../store/log/spool";
import { markErased } from "../store/records/erasures";
import { connectionsWith, replaysOf } from "../store/records/find";
import { allViews } from "../store/records/list";
import { eraseFamilies } from "../store/records/remove";
import { sweepDeletes } from "../store/records/sweep";
import type { Key } from "../store/records/types";

const PATIENCE_MS = 5000;
const SWEEPS = 5;
const DRAIN_STEPS = 5;

export const beingErased = (): Refusal =>
  new Refusal(409, "request_erased", "The request is being erased, and cannot be sent again.");

/** An append that seemed to fail leaves a copy in the spool, and format 1 kept copies in packs. */
export async function requireNoOtherCopies(env: Env): Promise<void> {
  if (await isConverting(env.DB)) {
    const message = "Records of the previous release are being converted. Try again once they are.";
    throw new Refusal(503, "converting", message);
  }
  if (!(await isSpoolEmpty(env)) && (await drainSpool(env, DRAIN_STEPS)) !== "empty") {
    const message = "Webhooks wait in the spool, and may hold a copy. Try again once it is empty.";
    throw new Refusal(503, "spool_not_empty", message);
  }
}

/** Has the objects of a source's connections drop what they hold of these families. */
async function withdrawFromObjects(env: Env, sourceId: string, origins: Key[]): Promise<void> {
  const requestSeqs = [...origins, ...(await replaysOf(env.DB, origins))].map(({ seq }) => seq);
  const connections = await connectionsWith(env.DB, { source_id: [sourceId] });
  const keys = connections.flatMap(({ id }) => origins.map(({ seq }) => ({ owner: id, seq })));
  const facets = [{ is_event_replay: [true] }];
  const replays = await allViews(env, { subject: "events", facets, only: { keys } });
  await mapInParallel(connections, async ({ id, destination_id }) => {
    if (!(await connectionObject(env, id).catchUp(PATIENCE_MS))) {
      const message = `Connection ${id} is still routing. The erasure goes on once it is done.`;
      throw new Refusal(503, "routing_behind", message);
    }
    await connectionObject(env, id).forget(requestSeqs);
    const own = replays.flatMap(({ owner, seq }) => (owner === id ? seq : []));
    await destinationObject(env, destination_id).cancel(id, [...requestSeqs, ...own], true);
  });
}

/**
 * Removes original requests with their replays and all that came of them. History goes last, so
 * that a failure can be repeated.
 */
export async function eraseRequests(env: Env, origins: Key[]): Promise<void> {
  await requireNoOtherCopies(env);
  await markErased(env.DB, origins);
  for (const [sourceId, own] of Map.groupBy(origins, ({ owner }) => owner)) {
    const seqs = [...new Set(own.map(({ seq }) => seq))];
    await withdrawFromObjects(
      env,
      sourceId,
      seqs.map((seq) => ({ owner: sourceId, seq })),
    );
    await eraseFamilies(env, sourceId, seqs);
  }
  for (let sweeps = 0; sweeps < SWEEPS && (await sweepDeletes(env)); sweeps++);
}
