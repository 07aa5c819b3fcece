// A deployed instance's upkeep runs from the alarms of these objects, because they live near the
// database and cron runs anywhere. Cron only makes sure that the alarm is set.
import { DurableObject } from "cloudflare:workers";
import type { Env } from "../env";
import type { UpkeepCalls, UpkeepGroup } from "../model/rpc/upkeep-calls";
import { nameOf } from "../runtime/object-name";
import { upgradeStorage } from "../runtime/storage-steps";
import type { Timetable } from "./schedule";

const TIMETABLE = "timetable";
/** Cloudflare may ring an alarm a minute late. */
const LOST_AFTER_MS = 60_000;

export class UpkeepObject extends DurableObject<Env> implements UpkeepCalls {
  readonly #group = nameOf(this.ctx) as UpkeepGroup;
  #isRunning = false;

  constructor(state: DurableObjectState, env: Env) {
    super(state, env);
    upgradeStorage(state.storage, [({ kv }) => kv.put(TIMETABLE, {})]);
  }

  async ensureScheduled(): Promise<void> {
    const at = await this.ctx.storage.getAlarm();
    const isLost = at === null || at < Date.now() - LOST_AFTER_MS;
    if (isLost && !this.#isRunning) await this.ctx.storage.setAlarm(Date.now());
  }

  override async alarm(info?: AlarmInvocationInfo): Promise<void> {
    const { storage } = this.ctx;
    this.#isRunning = true;
    try {
      const [{ CHORES }, { nextTime, runSlice }] = await Promise.all([
        import("./chores"),
        import("./schedule"),
      ]);
      const chores = CHORES[this.#group];
      const timetable = storage.kv.get<Timetable>(TIMETABLE) ?? {};
      const save = (): void => storage.kv.put(TIMETABLE, timetable);
      // A save is a billed row, so there is one per chore only after a slice has died.
      await runSlice(this.env, chores, timetable, info?.isRetry ? save : undefined);
      save();
      await storage.setAlarm(Math.max(Date.now(), nextTime(chores, timetable)));
    } finally {
      this.#isRunning = false;
    }
  }
}
