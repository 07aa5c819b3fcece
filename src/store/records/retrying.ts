import type { Env } from "../../env";
import { sleep } from "../../runtime/waiting";
import { Conflict, Unconverted } from "../chunks/conflict";

const MAX_ROUNDS = 12;

/** Runs `work` again if what it read has changed, or had first to be converted from format 1. */
export async function retrying<Result>(env: Env, work: () => Promise<Result>): Promise<Result> {
  for (let round = 1; ; round++) {
    try {
      return await work();
    } catch (error) {
      if (round === MAX_ROUNDS) throw error;
      if (error instanceof Unconverted) {
        await (await import("../format1/convert")).convertFamilies(env, error.origins);
      } else if (error instanceof Conflict) await sleep(Math.random() * Math.min(2 ** round, 200));
      else throw error;
    }
  }
}
