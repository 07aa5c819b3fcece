import { runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { nextTime, runEveryChore, runSlice } from "../../../src/upkeep/schedule";
import worker from "../../../src/worker";
import { api } from "../../support/gateway";
import { startReceiver } from "../../support/receiver";
import { until } from "../../support/waiting";

const HOUR = 3_600_000;
const AT_ONCE = { againInMs: 0 };

/** Chores that note their runs in `ran`. */
function choresOf(runs) {
  const ran = [];
  const chores = Object.entries(runs).map(([name, run]) => [
    name,
    { everyMs: 1000 * HOUR, run: async (...args) => ran.push(name) && run(...args) },
  ]);
  return { ran, chores: Object.fromEntries(chores) };
}

test("a chore runs again when it asks to, and one that fails holds up no other", async () => {
  const { ran, chores } = choresOf({
    failing: () => Promise.reject(new Error("broken")),
    eager: () => AT_ONCE,
    soon: () => ({ againInMs: HOUR }),
    idle() {},
  });
  const timetable = {};
  await runSlice(env, chores, timetable);
  await runSlice(env, chores, timetable);
  expect(ran).toEqual(["failing", "eager", "soon", "idle", "eager"]);
  expect(timetable.soon - Date.now()).toBeCloseTo(HOUR, -5);
  expect(nextTime(chores, timetable)).toBe(timetable.eager);
});

test("a slice ends with its budget, and the next starts with those that were left", async () => {
  const calls = [];
  const { ran, chores } = choresOf({
    async greedy({ DB, BUCKET }, budget) {
      let rounds = 0;
      for (; !budget.spent; rounds++) {
        await DB.batch([DB.prepare("SELECT 1"), DB.prepare("SELECT 2")]);
        await BUCKET.head("nothing");
      }
      calls.push(rounds);
      return AT_ONCE;
    },
    other() {},
  });
  const timetable = {};
  await runSlice(env, chores, timetable);
  expect([ran, calls]).toEqual([["greedy"], [Math.ceil(5000 / 11)]]);
  chores.greedy.run = async () => void ran.push("greedy");
  await runSlice(env, chores, timetable);
  expect(ran).toEqual(["greedy", "other", "greedy"]);
});

test("a chore's turn is saved as used before it runs", async () => {
  const timetable = {};
  let saved;
  const seen = [];
  const { chores } = choresOf({ fatal: () => void seen.push(saved.fatal > Date.now()) });
  await runSlice(env, chores, timetable, () => {
    saved = { ...timetable };
  });
  expect(seen).toEqual([true]);
});

test("a local tick goes on with a chore that has more to do", async () => {
  let left = 3;
  const { ran, chores } = choresOf({ busy: () => (--left > 0 ? AT_ONCE : undefined), idle() {} });
  await runEveryChore(env, chores);
  expect(ran).toEqual(["busy", "idle", "busy", "busy"]);
});

test("cron starts the object's alarm, which does the chores and sets itself again", async () => {
  const monitor = await startReceiver();
  await api("PATCH", "/alerts/settings", { heartbeat_url: monitor.url });
  const stub = env.UPKEEP.getByName("general");
  const alarm = () => runInDurableObject(stub, (_, { storage }) => storage.getAlarm());
  const cron = () => worker.scheduled({ cron: "* * * * *" }, env);
  const isSetAhead = (at) => at > Date.now() && at <= Date.now() + 20_000;
  await cron();
  await monitor.received();
  await until(alarm, isSetAhead);
  expect(await runDurableObjectAlarm(stub)).toBe(true);

  await runInDurableObject(stub, (_, { storage }) => storage.deleteAlarm());
  await cron();
  await until(alarm, isSetAhead);
});

test.each([
  ["archiving", "index"],
  ["expiring", "retention"],
])("the %s object runs its own chores", async (group, chore) => {
  await worker.scheduled({ cron: "* * * * *" }, env);
  const stub = env.UPKEEP.getByName(group);
  const timetable = await until(
    () => runInDurableObject(stub, (_, { storage }) => storage.kv.get("timetable")),
    (times) => chore in times,
  );
  expect(timetable).not.toHaveProperty("heartbeat");
});
