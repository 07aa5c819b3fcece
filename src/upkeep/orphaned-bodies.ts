// A large body is written to R2 before its request, so a failure in between leaves an object that
// nothing refers to and that retention would miss.
import type { Env } from "../env";
import { retentionMs } from "../history/retention-holds";
import { DAY_MS } from "../model/settings";
import { isConverting } from "../store/format1/convert";
import { isSpoolEmpty } from "../store/log/spool";
import { bodyKey } from "../store/payloads";
import { requestWithId } from "../store/records/look-up";
import { readState, writeState } from "../store/state";

const KEYS_PER_TURN = 100;

/** Deletes such objects once they are past retention, and no write can still be on its way. */
export async function deleteOrphanedBodies(env: Env): Promise<void> {
  const before = Date.now() - Math.max(retentionMs(env), DAY_MS);
  const startAfter = (await readState<string>(env.DB, "checked_body")) || undefined;
  // Keys sort by time, so the old ones come first.
  const { objects } = await env.BUCKET.list({
    prefix: bodyKey(""),
    startAfter,
    limit: KEYS_PER_TURN,
  });
  const old = objects.filter(({ uploaded }) => uploaded.getTime() < before).map(({ key }) => key);
  if (old.length === 0 && !startAfter) return;
  // The spool comes before the log, because a drain appends before it deletes from the spool.
  const isMoving =
    !(await isSpoolEmpty(env)) ||
    (await isConverting(env.DB)) ||
    (await readState(env.DB, "restoring")) !== null;
  if (isMoving) return;
  for (const [requestId = "", keys] of Map.groupBy(old, (key) => key.split("/")[1])) {
    if (!(await requestWithId(env, requestId))) await env.BUCKET.delete(keys);
  }
  await writeState(env.DB, "checked_body", old.length === KEYS_PER_TURN ? old.at(-1) : "");
}
