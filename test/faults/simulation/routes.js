// The routes that a simulation runs on. Together they use every rule and every limit.
import { KINDS } from "./kinds.js";

export const RETRIES = 2;
const TIMEOUT_MS = 4000;
const TAG = `addHandler("transform", (request) => {
  return { ...request, headers: { ...request.headers, "x-tag": "1" } };
});`;

/** What an edit may add to a connection that has events waiting. None of it drops a webhook. */
export const PASSING_RULES = [
  [],
  [{ type: "order" }],
  [{ type: "order", key_fields: ["body.key"] }],
  [
    { type: "fair", key_fields: ["body.tenant"] },
    { type: "order", key_fields: ["body.key"] },
  ],
  [{ type: "delay", delay: 300 }],
  [{ type: "filter", body: { n: { $gte: 0 } } }],
];

export const retryRule = (random) => ({
  type: "retry",
  count: RETRIES,
  interval: random.between(50, 400),
});

function unreliable(random, slowestMs) {
  const failing = random.pick([0.05, 0.2, 0.4]);
  return () => {
    if (random.chance(0.004)) return { afterMs: 2 * TIMEOUT_MS };
    const status = random.chance(failing) ? random.pick([500, 503, 429, null]) : 200;
    return { status, afterMs: random.between(0, slowestMs) };
  };
}

export async function createRoutes(world, random, seed) {
  const { instance } = world;
  const source = (name) => instance.api("POST", "/sources", { name });
  const destination = async (name, slowestMs, limits) => {
    const receiver = await instance.receiver(unreliable(random, slowestMs));
    const config = { url: receiver.url, timeout: TIMEOUT_MS, ...limits };
    const created = await instance.api("POST", "/destinations", { name, config });
    return { ...created, receiver, requests: receiver.calls, paused: [] };
  };
  const connection = async (name, from, to, ...own) => {
    const ownRules = own.filter(Boolean);
    const fields = {
      name,
      source_id: from.id,
      destination_id: to.id,
      rules: [...ownRules, retryRule(random)],
    };
    const { id } = await instance.api("POST", "/connections", fields);
    return { id, name, source: from, destination: to, ownRules, paused: [], disabled: [] };
  };

  const [orders, signups] = [await source("orders"), await source("signups")];
  const odd = await source("odd");
  const breaker = random.chance(0.5) ? { failures: 4, cooldown: 1000 } : null;
  // Slow enough to need more than the destination object's own connections.
  const wide = await destination("wide", 600, { max_concurrency: random.between(8, 20) });
  const paced = await destination("paced", 300, {
    rate_limit: random.between(10, 25),
    max_concurrency: 8,
  });
  const narrow = await destination("narrow", 80, {
    max_concurrency: random.between(2, 7),
    circuit_breaker: breaker,
  });
  const script =
    random.chance(0.3) &&
    (await instance.api("POST", "/transformations", { name: "tag", code: TAG }));

  const connections = [
    await connection("ordered", orders, random.pick([wide, narrow]), {
      type: "order",
      key_fields: ["body.key"],
    }),
    await connection("filtered", orders, wide, { type: "filter", body: { noise: false } }),
    await connection(
      "deduplicated",
      signups,
      wide,
      { type: "deduplicate", window: 3_600_000, include_fields: ["body.key"] },
      script && { type: "transform", transformation_id: script.id },
    ),
    await connection("paced", signups, paced, random.chance(0.3) && { type: "delay", delay: 500 }),
    await connection("switched", signups, narrow),
    await connection("fair", signups, wide, {
      type: "fair",
      key_fields: ["body.tenant"],
      max_concurrency: random.between(1, 3),
      ...(random.chance(0.5) && { rate_limit: random.between(4, 8) }),
    }),
    await connection("unread", odd, wide),
    await connection("filtered odd", odd, narrow, { type: "filter", body: { noise: false } }),
  ];
  const destinations = [wide, paced, narrow];
  // Two kinds to a seed, so that four seeds in a row have them all.
  const names = Object.keys(KINDS);
  for (const name of [0, 1].map((n) => names[(2 * seed + n) % names.length])) {
    const { fields, ...kind } = await KINDS[name](world, unreliable(random, 100));
    const created = await instance.api("POST", "/destinations", { name, ...fields });
    const to = { ...created, ...kind, paused: [] };
    destinations.push(to);
    connections.push(
      await connection(name, signups, to),
      await connection(`ordered ${name}`, orders, to, { type: "order", key_fields: ["body.key"] }),
    );
  }
  // Apart from the others, whose records must all stay.
  const erasable = { source: await source("erasable"), webhooks: [] };
  await connection("erasable", erasable.source, await destination("erasable", 200));
  const sources = { orders, signups, odd };
  return { sources, destinations, connections, erasable };
}
