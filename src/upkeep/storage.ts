import { type Env, numericVariable } from "../env";
import { giveWay } from "../runtime/waiting";
import { sweepLitter } from "../store/litter";
import { databaseSize } from "../store/spool";
import { readState } from "../store/state";
import { expireExports, exportNext } from "./exporting";
import { packNext } from "./packing";
import { findStrays } from "./strays";

/** Shares of D1's size limit. An alert opens between the two, and beyond them ingress spools. */
const PACK_AT = 0.5;
const EXPORT_AT = 0.85;
const PACK_STEPS = 50;
const EXPORT_STEPS = 20;
const LITTER_STEPS = 5;

/** Keeps D1 from filling up, and clears R2 of what is no longer needed. */
export async function guardStorage(env: Env): Promise<void> {
  const limit = numericVariable(env, "D1_SIZE_LIMIT_BYTES");
  let size = await databaseSize(env.DB);
  /** Returns whether there is nothing more for `step` to do. */
  const shrink = async (
    share: number,
    steps: number,
    step: (env: Env) => Promise<number | null>,
  ): Promise<boolean> => {
    for (let left = steps; left > 0 && size > share * limit; left--) {
      const after = await step(env);
      if (after === null) return true;
      size = after;
      await giveWay();
    }
    return false;
  };
  if (size > PACK_AT * limit && (await readState(env.DB, "restoring")) === null) {
    if (await shrink(PACK_AT, PACK_STEPS, packNext))
      await shrink(EXPORT_AT, EXPORT_STEPS, exportNext);
  }
  // Hourly, because R2 bills per list.
  if (new Date().getUTCMinutes() === 0) await findStrays(env);
  for (let steps = 0; steps < LITTER_STEPS && (await sweepLitter(env)); steps++);
  await expireExports(env);
}
