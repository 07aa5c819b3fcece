import { startWrapped } from "../subjects/wrapped.js";
import { scoped } from "../support/scope.js";
import { sum } from "../support/statistics.js";
import { reach, settle, sleep } from "../support/wait.js";
import { Trial } from "../traffic/trial.js";
import { METERS } from "./prices.js";
import { COUNTING_LAG_MS } from "./seed.js";

const DAY_MS = 86_400_000;
const TICKS_PER_DAY = 1440;
const IDLE_TICKS = 5;
/** The shortest, so that the keys expire within the run. The rows that they cost do not depend on it. */
const DEDUP_WINDOW_MS = 1000;
const NAMES = Object.keys(METERS);

const eachMeter = (valueFor) => Object.fromEntries(NAMES.map((name) => [name, valueFor(name)]));

/** Resolves to what `work` used, including what it left running. */
async function usageOf(instance, work) {
  const read = () => settle(() => instance.control("meter"), 1000);
  const before = await read();
  await work();
  const after = await read();
  return eachMeter((name) => after[name] - before[name]);
}

/**
 * Meters webhooks from arrival to deletion. Each of the `minutes` is a call of `send`, which is followed by a cron
 * tick, and later by a tick at which retention removes just that minute's records. An idle tick's use is left out.
 */
const meterLife = ({ minutes, send }) =>
  scoped(async (scope) => {
    const instance = await startWrapped(scope, { isMetered: true, latencyMs: 10 });
    const trial = await Trial.start(scope, instance);
    const route = await trial.route({ dedupWindow: DEDUP_WINDOW_MS });
    const flow = trial.flow(route);
    await instance.tick();
    const idle = await usageOf(instance, async () => {
      for (let tick = 0; tick < IDLE_TICKS; tick++) await instance.tick();
    });

    const ends = [];
    const delivery = await usageOf(instance, async () => {
      while (ends.length < minutes) {
        await send(flow);
        await flow.arrived();
        await trial.recorded();
        ends.push(Date.now());
        await sleep(COUNTING_LAG_MS);
        await instance.tick();
      }
    });

    let ticks = minutes;
    const expire = async (through) => {
      ticks++;
      await instance.tick({ RETENTION_DAYS: `${(Date.now() - through) / DAY_MS}` });
    };
    const deletion = await usageOf(instance, async () => {
      for (const end of ends) await expire(end + 1000);
      await reach("events were deleted", flow.expected, async () => {
        const left = await instance.count();
        if (left > 0) await expire(ends.at(-1) + 1000);
        return flow.expected - left;
      });
      // The alarm that sweeps dedup keys would ring ten minutes from now.
      await instance.control("ringAlarm", { connectionId: route.connectionIds[0] });
    });

    const idleTick = eachMeter((name) => idle[name] / IDLE_TICKS);
    const each = eachMeter(
      (name) => (delivery[name] + deletion[name] - ticks * idleTick[name]) / flow.expected,
    );
    return {
      idleTick,
      each,
      deletionRows: (deletion.d1RowsWritten + deletion.objectRowsWritten) / flow.expected,
    };
  });

function idleFigures(idleTick) {
  const day = eachMeter((name) => idleTick[name] * TICKS_PER_DAY);
  const shares = NAMES.map((name) => (100 * 30 * day[name]) / (METERS[name].included * 1e6));
  return {
    ...Object.fromEntries(NAMES.map((name) => [`Idle day: ${METERS[name].label}`, day[name]])),
    "Idle month: largest share of an allowance of the $5 plan, %": Math.max(...shares),
  };
}

export const cost = {
  subjects: ["deployed"],
  async run({ scaled }) {
    const lives = [
      await meterLife({ minutes: 1, send: (flow) => flow.send(scaled(10_000)) }),
      await meterLife({
        minutes: 1,
        send: (flow) => flow.trickle(70, (sent) => sent < scaled(100)),
      }),
      await meterLife({ minutes: Math.max(2, scaled(10)), send: (flow) => flow.send(1) }),
    ];
    const row = (label, valueFor) => [
      `${label} (load / 10 a second / sparse)`,
      lives.map(valueFor),
    ];
    const rows = [
      ...NAMES.map((name) => row(`Per webhook: ${METERS[name].label}`, ({ each }) => each[name])),
      row(
        "Per webhook: all rows written",
        ({ each }) => each.d1RowsWritten + each.objectRowsWritten,
      ),
      row("Per webhook: of those, by deletion", ({ deletionRows }) => deletionRows),
      row("Dollars per million", ({ each }) =>
        sum(NAMES.map((name) => each[name] * METERS[name].dollars)),
      ),
    ];
    return { ...Object.fromEntries(rows), ...idleFigures(lives[0].idleTick) };
  },
};
