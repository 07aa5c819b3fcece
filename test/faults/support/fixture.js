import { expect, onTestFinished } from "vitest";
import { Instance } from "./instance.js";
import { inParallel, range, until } from "./loopback.js";

/** A gateway for the calling test, which fails if the guard fires. */
export async function guardedInstance(options) {
  const instance = await Instance.start(options);
  onTestFinished(async () => {
    const { violations } = await instance.collect().finally(() => instance.stop());
    expect(violations).toEqual([]);
  });
  return instance;
}

/** A new source, connection, destination and receiver. */
export async function createRoute(instance, { name = "shop", rules, config, behave } = {}) {
  const receiver = await instance.receiver(behave);
  const source = await instance.api("POST", "/sources", { name });
  const destination = await instance.api("POST", "/destinations", {
    name,
    config: { url: receiver.url, ...config },
  });
  const ends = { source_id: source.id, destination_id: destination.id };
  const connection = await instance.api("POST", "/connections", { ...ends, rules });

  /** Sends a webhook that must be accepted, and returns its request's id. */
  const post = async (body, options) => {
    const { status, id } = await instance.post(source, JSON.stringify(body), options);
    expect(status).toBe(200);
    return id;
  };
  const postMany = (count, width, options) =>
    inParallel(range(count), width, (n) => post({ n }, options));
  /** Waits until exactly so many of its events have a status, and returns them, oldest first. */
  const events = async (status, count) => {
    const filter = { connection_id: connection.id, status };
    await until(
      `${count} events are ${status}`,
      async () => (await instance.count("/events", filter)) === count,
    );
    return instance.list("/events", filter);
  };
  const received = () => receiver.accepted().map(({ requestId }) => requestId);
  return { source, destination, connection, receiver, post, postMany, events, received };
}

/** Waits until the Worker has logged something, or a fault has struck, so many times. */
export const untilSeen = (instance, kind, times = 1) =>
  until(`${kind} is seen`, async () => (await instance.collect()).tally[kind] >= times);
