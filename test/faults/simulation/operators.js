// The people who run the gateway, at its worst moments.
import { setTimeout as sleep } from "node:timers/promises";
import { insist, repeat } from "./acting.js";
import { PASSING_RULES, retryRule } from "./routes.js";
import { send } from "./senders.js";

/** Turns a switch over, and notes when it may have been on and when it certainly was. */
async function flip(world, { id }, spans, on, off) {
  const isOn = spans.length > 0 && !spans.at(-1).offAskedAt;
  if (!isOn) spans.push({ offAt: Number.POSITIVE_INFINITY });
  const [span, turn] = [spans.at(-1), isOn ? "off" : "on"];
  span[`${turn}AskedAt`] = Date.now();
  const path = id.startsWith("des_") ? "destinations" : "connections";
  await insist(world, "POST", `/${path}/${id}/${isOn ? off : on}`);
  span[`${turn}At`] = Date.now();
}
const togglePause = (world, one) => flip(world, one, one.paused, "pause", "unpause");
const toggleDisabled = (world, one) => flip(world, one, one.disabled, "disable", "enable");

/** Pauses, disables and edits, with events waiting. */
export async function configurer(world, random) {
  const connections = [...world.connections];
  const named = (name) => connections.find((connection) => connection.name === name);
  const setRules = ({ id, ownRules }, more = []) => {
    const rules = [...ownRules, ...more, retryRule(random)];
    return insist(world, "PATCH", `/connections/${id}`, { rules });
  };
  const actions = [
    () => togglePause(world, random.pick(connections)),
    () => togglePause(world, named(random.pick(["ordered", "switched"]))),
    () => togglePause(world, random.pick(world.destinations)),
    () => toggleDisabled(world, named("switched")),
    () => setRules(random.pick(connections)),
    () => setRules(named("switched"), random.pick(PASSING_RULES)),
    () => {
      const { id } = random.pick(world.destinations.filter(({ type }) => type === "HTTP"));
      return insist(world, "PATCH", `/destinations/${id}`, {
        config: { path: `/${random.next()}` },
      });
    },
  ];
  await repeat(world, random, 800, () => random.pick(actions)());
  const isOn = (spans) => spans.some(({ offAskedAt }) => !offAskedAt);
  for (const one of [...connections, ...world.destinations]) {
    if (isOn(one.paused)) await togglePause(world, one);
    if (isOn(one.disabled ?? [])) await toggleDisabled(world, one);
  }
}

/** Makes connections, and deletes them or leaves them disabled, with work pending. */
export const remover = (world, random) =>
  repeat(world, random, 1500, async () => {
    const [source, destination] = [world.sources.signups, world.destinations[0]];
    const name = `brief ${world.connections.length}`;
    const ends = { source_id: source.id, destination_id: destination.id };
    const rules = [retryRule(random)];
    const { id } = await insist(world, "PUT", "/connections", { name, ...ends, rules });
    // To the checks, a connection that does not exist is one that is disabled.
    const disabled = [{ onAskedAt: 0, offAskedAt: Date.now(), offAt: Date.now() }];
    const connection = { id, name, source, destination, ownRules: [], paused: [], disabled };
    world.connections.push(connection);
    const [isDeleted, isPaused] = [random.chance(0.8), random.chance(0.5)];
    if (isPaused) await togglePause(world, connection);
    await sleep(random.between(0, 1500));
    if (!isDeleted || random.chance(0.5)) await toggleDisabled(world, connection);
    await sleep(random.between(0, 700));
    if (!isDeleted) return;
    Object.assign(connection, { isDeleted: true, deleteAskedAt: Date.now() });
    disabled.push({ onAskedAt: Date.now(), offAt: Number.POSITIVE_INFINITY });
    await insist(world, "DELETE", `/connections/${id}?force=true`);
  });

/** Retries and cancels. A call that fails may have taken effect, so none is repeated. */
export async function recoverer(world, random) {
  const { instance, connections, sources } = world;
  const source_id = `${Object.values(sources).map(({ id }) => id)}`;
  const onRecentEvent = async (status, action) => {
    const query = new URLSearchParams({ status, source_id, limit: 5 });
    const list = await instance.attempt("GET", `/events?${query}`);
    const event = list.status === 200 && random.pick(JSON.parse(list.text).models);
    if (!event) return;
    if (action === "cancel") world.cancelled.add(event.id);
    const answer = await instance.attempt("POST", `/events/${event.id}/${action}`);
    if (answer.status === 202) world.replayIds.push(JSON.parse(answer.text).replay_event_id);
  };
  const bulk = async (subject, filter) => {
    const { status, text } = await instance.attempt("POST", `/${subject}/bulk_operations`, filter);
    if (status !== 201 || random.chance(0.7)) return;
    const { id } = JSON.parse(text);
    world.cancelled.add(id);
    await instance.attempt("POST", `/${subject}/bulk_operations/${id}/cancel`);
  };
  const actions = [
    () => bulk("events", { source_id, status: "FAILED" }),
    () => bulk("events", { connection_id: random.pick(connections).id }),
    () => bulk("requests", { source_id, from: "now-1s" }),
    // Refused, which must leave nothing behind.
    () => bulk("requests", { source_id, connection_ids: ["no such connection"] }),
    () => onRecentEvent("FAILED,SCHEDULED,QUEUED", "retry"),
    () => onRecentEvent("SCHEDULED,HOLD,QUEUED", "cancel"),
  ];
  await repeat(world, random, 1000, () => random.pick(actions)());
}

/** Erases webhooks while they are being delivered and replayed. */
export function eraser(world, random) {
  const { instance, erasable } = world;
  const filter = { source_id: erasable.source.id };
  return repeat(world, random, 1000, async () => {
    const fields = { padding: random.chance(0.2) ? "x".repeat(140_000) : "" };
    const webhook = await send(world, random, erasable.source, fields);
    erasable.webhooks.push(webhook);
    await sleep(random.between(0, 300));
    // One that is still in the spool is not known to the API.
    if ((await instance.attempt("GET", `/requests/${webhook.id}`)).status !== 200) return;
    const replay = random.pick([
      () => instance.attempt("POST", `/requests/${webhook.id}/retry`),
      () => instance.attempt("POST", "/requests/bulk_operations", { ...filter, is_retry: false }),
      () => instance.attempt("POST", "/events/bulk_operations", filter),
    ]);
    const erase = async () => {
      await sleep(random.between(0, 40));
      await insist(world, "DELETE", `/requests/${webhook.id}`);
      webhook.isErased = true;
    };
    await Promise.all([replay(), random.chance(0.8) && erase()]);
  });
}
