// When each chore runs. The timetable holds each chore's next time. A slice runs those that are
// due, one after another, under one budget of subrequests. Every chore is bounded and safe to
// repeat, and one that fails, hangs or ends the isolate does not keep the others from their turn.
import type { Env } from "../env";
import { logError } from "../log";
import { SubrequestBudget } from "../runtime/subrequest-budget";
import { within } from "../runtime/waiting";
import { metered } from "./metered-env";

export interface Chore {
  /** The usual time between runs. */
  everyMs: number;
  /**
   * May say when to run it next: in 0 ms if it has more to do. It starts with half of
   * an invocation's subrequests left at least, so a longer loop must end once `budget.spent`.
   */
  run(
    env: Env,
    budget: SubrequestBudget,
  ): Promise<{ againInMs: number } | undefined> | Promise<void>;
}

export type Chores = Record<string, Chore>;
export type Timetable = Record<string, number>;

const CHORE_TIMEOUT_MS = 120_000;

/** On a common grid, so that an idle instance wakes as seldom as its most frequent chore needs. */
const usualTime = ({ everyMs }: Chore, now: number): number =>
  (Math.floor(now / everyMs) + 1) * everyMs;

export const nextTime = (chores: Chores, timetable: Timetable): number =>
  Math.min(...Object.keys(chores).map((name) => timetable[name] ?? 0));

/** Returns the time that the chore asks for, if it does. */
async function attempt(
  name: string,
  chore: Chore,
  env: Env,
  budget: SubrequestBudget,
): Promise<number | null> {
  try {
    const wish = await within<{ againInMs: number } | undefined>(
      CHORE_TIMEOUT_MS,
      chore.run(env, budget).then((result) => result ?? undefined),
    );
    return wish ? Date.now() + wish.againInMs : null;
  } catch (error) {
    logError("upkeep.failed", error, { chore: name });
    return null;
  }
}

/**
 * Runs the chores that are due, the longest overdue first. `timetable` is changed in place, and
 * `save` is called before each chore, whose turn is thus used up even if the isolate dies in it.
 */
export async function runSlice(
  env: Env,
  chores: Chores,
  timetable: Timetable,
  save: () => void = () => {},
  budget = new SubrequestBudget(),
): Promise<void> {
  const countingEnv = metered(env, budget);
  const due = Object.entries(chores)
    .filter(([name]) => (timetable[name] ?? 0) <= Date.now())
    .sort(([a], [b]) => (timetable[a] ?? 0) - (timetable[b] ?? 0));
  for (const [name, chore] of due) {
    if (budget.spent) return;
    timetable[name] = usualTime(chore, Date.now());
    save();
    const asked = await attempt(name, chore, countingEnv, budget);
    if (asked !== null) timetable[name] = asked;
  }
}

const TICK_MS = 2000;

/** Every chore, due or not, and for a while longer those that have more to do. */
export async function runEveryChore(env: Env, chores: Chores): Promise<void> {
  const [timetable, budget, deadline] = [{}, new SubrequestBudget(), Date.now() + TICK_MS];
  do await runSlice(env, chores, timetable, undefined, budget);
  while (!budget.spent && nextTime(chores, timetable) <= Date.now() && Date.now() < deadline);
}
