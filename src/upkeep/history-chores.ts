// The chores that keep History in shape. Each does a bounded amount, and asks for its next turn at
// once if there is more. One chunk that fails does not keep the others from theirs.
import { type Env, numericVariable } from "../env";
import { holdsOnEverything } from "../history/retention-holds";
import { logError, logEvent } from "../log";
import { mapInParallel, pauseForOthers } from "../runtime/waiting";
import { archiveRun, findRuns } from "../store/chunks/merge";
import { convertNext, isConverting } from "../store/format1/convert";
import { convertObjects } from "../store/format1/objects";
import { isSpoolEmpty } from "../store/log/spool";
import { expireErasureMarks } from "../store/records/erasures";
import { expireChunk, findExpired } from "../store/records/expire";
import { sweepDeletes } from "../store/records/sweep";
import { indexNext } from "../store/search/indexing";
import { readState } from "../store/state";
import type { Chore } from "./schedule";

const AT_ONCE = { againInMs: 0 };

const RUNS_PER_TURN = 12;
/** Each holds a few MiB, three times over. */
const RUNS_AT_ONCE = 2;
/** The most that webhooks add to D1, going by 2,000 a second of 2 KB. */
const FILL_BYTES_PER_MS = 4000;
const MIN_REST_MS = 1000;
const MAX_REST_MS = 20_000;

export const archiveChunks: Chore["run"] = async (env) => {
  const runs = (await findRuns(env)).slice(0, RUNS_PER_TURN);
  const archived = await mapInParallel(runs, (run) => archiveRun(env, run), RUNS_AT_ONCE);
  if (runs.length === RUNS_PER_TURN && archived.includes(true)) return AT_ONCE;
  // A small database must not fill between two turns.
  const restMs = numericVariable(env, "D1_SIZE_LIMIT_BYTES") / 4 / FILL_BYTES_PER_MS;
  return restMs < MAX_REST_MS ? { againInMs: Math.max(restMs, MIN_REST_MS) } : undefined;
};

const repeated =
  (steps: number, step: (env: Env) => Promise<boolean>): Chore["run"] =>
  async (env, budget) => {
    for (let left = steps; left > 0 && !budget.spent; left--) {
      if (!(await step(env))) return undefined;
      await pauseForOthers();
    }
    return AT_ONCE;
  };

export const indexChunks = repeated(4, indexNext);

export const deleteObjects = repeated(5, sweepDeletes);

export const forgetErasures = repeated(
  5,
  async (env) => (await isSpoolEmpty(env)) && expireErasureMarks(env.DB),
);

export const convertFormat1 = repeated(4, async (env) => {
  if (!(await isConverting(env.DB)) || (await readState(env.DB, "restoring")) !== null)
    return false;
  return (await convertNext(env)) || convertObjects(env);
});

const CHUNKS_PER_TURN = 8;

export const applyRetention: Chore["run"] = async (env, budget) => {
  const chunks = await findExpired(env, CHUNKS_PER_TURN);
  if (chunks.length === 0 || (await isConverting(env.DB))) return undefined;
  if ((await holdsOnEverything(env.DB)).length > 0) return undefined;
  let removed = 0;
  for (const chunk of chunks) {
    if (budget.spent) break;
    removed += await expireChunk(env, chunk).catch((error) => {
      logError("retention.chunk_failed", error, { source_id: chunk.owner });
      return 0;
    });
  }
  if (removed > 0) logEvent("retention.applied", { requests: removed });
  return chunks.length > 1 || removed > 0 ? AT_ONCE : undefined;
};
