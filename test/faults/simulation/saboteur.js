import { range } from "../support/loopback.js";
import { repeat } from "./acting.js";

/** Every class is as likely, however many objects it has. */
async function resetAnObject(instance, random) {
  const objects = [...(await instance.collect()).objects.values()];
  const binding = random.pick([...new Set(objects.map((object) => object.binding))].sort());
  await instance.control("reset", random.pick(objects.filter((one) => one.binding === binding)));
}

/** Each seed leaves some kinds of fault out, so that the others are also seen alone. */
export async function saboteur(world, random) {
  const { instance } = world;
  const sometimes = (...chances) => (random.chance(0.75) ? random.pick(chances) : 0);
  const plan = {
    fail: sometimes(0.01, 0.04, 0.1),
    slow: sometimes(0.03, 0.15),
    stall: sometimes(0.002, 0.006),
    stallMs: random.pick([3500, 3500, 3500, 17_000]),
    crash: sometimes(0, 0.004, 0.015),
    dropAlarm: sometimes(0.3, 1),
  };
  const [losing, repeating, outages] = [sometimes(0.2, 0.7), sometimes(0.3), sometimes(0.15, 0.3)];
  // Only a dead sender, or one cut off from its object for a whole lease, can lose a result.
  world.mayLoseResults = plan.crash > 0 || (plan.stall > 0 && plan.stallMs > 3500);
  const delay = () => random.pick([0, 0, 20, 300, 2500]);
  instance.carry = () =>
    random.chance(losing) ? [] : range(random.chance(repeating) ? 2 : 1).map(delay);

  const change = (down) => instance.faults({ ...plan, down, seed: random.between(1, 2 ** 24) });
  await change([]);
  await repeat(world, random, 1200, async () => {
    await change(["D1", "R2", "Queues", "objects"].filter(() => random.chance(outages)));
    if (plan.crash && random.chance(0.7)) await resetAnObject(instance, random);
  });
  instance.carry = () => [0];
  await instance.faults({});
}
