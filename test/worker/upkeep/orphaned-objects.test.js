// Objects that reached R2 and never got their row in D1.
import { env } from "cloudflare:workers";
import { afterEach, expect, test, vi } from "vitest";
import { call, newRoute, post, retryRequest, WITHOUT_INGEST } from "../../support/gateway";
import { objectKeys } from "../../support/storage";
import { archiveAll, tick, tickUntil } from "../../support/upkeep";
import { newTransformation } from "../api/client";

const HOUR_MS = 3_600_000;
const large = (text) => text + " ".repeat(200_000);
const down = () => Promise.reject(new Error("down"));

/** The binding, with some methods replaced. */
const except = (binding, methods) =>
  new Proxy(binding, { get: (target, name) => methods[name] ?? target[name]?.bind?.(target) });

const noWrites = except(env.DB, { batch: down });
const noSpool = except(env.BUCKET, {
  put: (key, body) => (key.startsWith("spool/") ? down() : env.BUCKET.put(key, body)),
});

async function tickAfterDays(days, variables) {
  vi.setSystemTime(Math.ceil(Date.now() / HOUR_MS + 24 * days) * HOUR_MS);
  await tick({ RETENTION_DAYS: "30", ...variables });
  vi.useRealTimers();
}

afterEach(() => vi.useRealTimers());

test("a body without a request goes after retention, and those in use stay", async () => {
  const route = await newRoute();
  await route.turn("pause");
  const bodies = ["small", large("large")];
  for (const body of bodies) await route.send(body);
  await route.events("HOLD", 2);
  await archiveAll();
  const usedBodies = await objectKeys("bodies/");
  const refused = await post(route.source, large("refused"), {
    bindings: { ...WITHOUT_INGEST, DB: noWrites, BUCKET: noSpool },
  });
  expect(refused.status).toBe(503);

  await tickAfterDays(29);
  expect(await objectKeys("bodies/")).toHaveLength(usedBodies.length + 1);

  await tickAfterDays(31);
  expect(await objectKeys("bodies/")).toEqual(usedBodies);
  await route.turn("unpause");
  await route.events("SUCCESSFUL", 2);
  expect((await route.receiver.texts()).sort()).toEqual(bodies.sort());
});

test("the body of a webhook in the spool stays, however old it is", async () => {
  const route = await newRoute();
  const id = await route.send(large("spooled"), { bindings: { ...WITHOUT_INGEST, DB: noWrites } });
  await tickAfterDays(31, { D1_SIZE_LIMIT_BYTES: "1" });
  expect(await objectKeys("spool/")).toHaveLength(1);

  await tickUntil(route.receiver.texts, (texts) => texts.length > 0);
  expect(await route.receiver.texts()).toEqual([large("spooled")]);
  expect((await call("GET", `/requests/${id}/raw_body`)).text).toBe(large("spooled"));
});

test("an output, and a body shared with a replay, stay while their events are held", async () => {
  const { id } = await newTransformation(
    "return { ...request, body: request.body.toUpperCase() };",
  );
  const route = await newRoute({ rules: [{ type: "transform", transformation_id: id }] });
  await route.turn("pause");
  const requestId = await route.send(large("held"), { headers: { "content-type": "text/plain" } });
  const replayId = await retryRequest(requestId);
  await route.events("HOLD", 2);
  const keys = async () => [
    ...(await objectKeys(`bodies/${requestId}`)),
    ...(await objectKeys(`bodies/${replayId}`)),
  ];
  const stored = await keys();
  expect(stored).toHaveLength(3);

  await tickAfterDays(31);
  expect(await keys()).toEqual(stored);
  await route.turn("unpause");
  await route.events("SUCCESSFUL", 2);
  expect(await route.receiver.texts()).toEqual([large("HELD"), large("HELD")]);
});
