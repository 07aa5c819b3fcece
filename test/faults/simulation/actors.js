// Who acts on the gateway during a simulation, each until `world.endsAt`, drawing from a sequence of its own.
import { setTimeout as sleep } from "node:timers/promises";
import { range, until } from "../support/loopback.js";
import { digestOf } from "../support/receiver.js";
import { retryRule } from "./routes.js";

const LARGE = "x".repeat(140_000);

async function repeat(world, random, longestGapMs, act) {
  for (;;) {
    await sleep(random.between(0, longestGapMs));
    if (Date.now() >= world.endsAt) return;
    await act();
  }
}

/** As a provider does, it sends again until it gets a 200. */
async function deliver(world, source, fields, isolate) {
  const body = JSON.stringify({ n: world.webhooks.length, ...fields });
  const webhook = { source, ...fields, digest: digestOf(body) };
  world.webhooks.push(webhook);
  await until("a webhook is accepted", async () => {
    webhook.sentAt = Date.now();
    webhook.id = (await world.instance.post(source, body, { isolate })).id;
    return webhook.id;
  });
  webhook.acceptedAt = Date.now();
}

/** One key's orders, each sent once the one before is acknowledged. */
export const orderSender = (key) => (world, random) =>
  repeat(world, random, 1200, () => {
    const fields = { key, noise: random.chance(0.2), padding: random.chance(0.06) ? LARGE : "" };
    return deliver(world, world.sources.orders, fields, key % 2);
  });

/** Bursts of sign-ups through both isolates, some of them repeats. */
export async function signupSender(world, random) {
  const sending = [];
  const send = () =>
    deliver(world, world.sources.signups, { key: random.between(0, 80) }, random.between(0, 1));
  await repeat(world, random, 1000, () =>
    sending.push(...range(random.pick([1, 1, 3, 12])).map(send)),
  );
  await Promise.all(sending);
}

/** Pauses, disables and edits. */
export async function configurer(world, random) {
  const { instance, connections, destinations } = world;
  const insist = (method, path, body) =>
    until(`${method} ${path} succeeds`, async () => {
      const { status, text } = await instance.attempt(method, path, body);
      if (status >= 400 && status < 500 && status !== 409)
        throw new Error(`${method} ${path}: ${text}`);
      return status === 200;
    });
  /** Notes when a switch may have been on, and when it certainly was. */
  const flip = async (connection, spans, on, off) => {
    const isOn = spans.length > 0 && !spans.at(-1).offAskedAt;
    if (!isOn) spans.push({});
    const [span, turn] = [spans.at(-1), isOn ? "off" : "on"];
    span[`${turn}AskedAt`] = Date.now();
    await insist("POST", `/connections/${connection.id}/${isOn ? off : on}`);
    span[`${turn}At`] = Date.now();
  };
  const togglePause = (connection) => flip(connection, connection.paused, "pause", "unpause");
  const toggleDisabled = (connection) => flip(connection, connection.disabled, "disable", "enable");
  const actions = [
    () => togglePause(random.pick(connections)),
    () => togglePause(connections[0]),
    () => toggleDisabled(connections.at(-1)),
    () => {
      const { id, ownRules } = random.pick(connections);
      return insist("PATCH", `/connections/${id}`, { rules: [...ownRules, retryRule(random)] });
    },
    () =>
      insist("PATCH", `/destinations/${random.pick(destinations).id}`, {
        config: { path: `/${random.next()}` },
      }),
  ];
  await repeat(world, random, 1000, () => random.pick(actions)());
  for (const connection of connections) {
    if (connection.paused.some(({ offAt }) => !offAt)) await togglePause(connection);
    if (connection.disabled.some(({ offAt }) => !offAt)) await toggleDisabled(connection);
  }
}

/** Retries and cancels. A call that fails may have taken effect, so none is repeated. */
export async function recoverer(world, random) {
  const { instance, connections } = world;
  const onRecentEvent = async (status, action) => {
    const list = await instance.attempt("GET", `/events?status=${status}&limit=5`);
    const event = list.status === 200 && random.pick(JSON.parse(list.text).models);
    if (!event) return;
    if (action === "cancel") world.cancelled.add(event.id);
    const answer = await instance.attempt("POST", `/events/${event.id}/${action}`);
    if (answer.status === 202) world.replayIds.push(JSON.parse(answer.text).replay_event_id);
  };
  const actions = [
    () => instance.attempt("POST", "/events/bulk_operations", { status: "FAILED" }),
    () =>
      instance.attempt("POST", "/events/bulk_operations", {
        connection_id: random.pick(connections).id,
      }),
    () => instance.attempt("POST", "/requests/bulk_operations", { from: "now-1s" }),
    () => onRecentEvent("FAILED,SCHEDULED,QUEUED", "retry"),
    () => onRecentEvent("SCHEDULED,HOLD,QUEUED", "cancel"),
  ];
  await repeat(world, random, 1200, () => random.pick(actions)());
}

/** Each seed leaves some kinds of fault out, so that the others are also seen alone. */
export async function saboteur(world, random) {
  const { instance, connections, destinations } = world;
  const sometimes = (...chances) => (random.chance(0.75) ? random.pick(chances) : 0);
  const plan = {
    fail: sometimes(0.01, 0.04, 0.1),
    slow: sometimes(0.03, 0.15),
    stall: sometimes(0.002, 0.006),
    stallMs: random.pick([3500, 3500, 3500, 17_000]),
    crash: sometimes(0.004, 0.015),
    dropAlarm: sometimes(0.3, 1),
  };
  const [losing, repeating, outages] = [sometimes(0.2, 0.7), sometimes(0.3), sometimes(0.15, 0.3)];
  // Only a dead sender, or one cut off from its object for a whole lease, can lose the result of a send.
  world.mayLoseResults = plan.crash > 0 || (plan.stall > 0 && plan.stallMs > 3500);
  const delay = () => random.pick([0, 0, 20, 300, 2500]);
  instance.carry = () =>
    random.chance(losing) ? [] : range(random.chance(repeating) ? 2 : 1).map(delay);

  const change = (down) => instance.faults({ ...plan, down, seed: random.between(1, 2 ** 24) });
  await change([]);
  await repeat(world, random, 1200, async () => {
    await change(["D1", "R2", "Queues", "objects"].filter(() => random.chance(outages)));
    if (plan.crash && random.chance(0.5))
      await instance.control("reset", random.pick([...connections, ...destinations]).id);
  });
  instance.carry = () => [0];
  await instance.faults({});
}
