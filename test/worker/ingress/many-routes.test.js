// What keeps the calls to D1 and to objects few when traffic is spread over many routes.
import { createExecutionContext, waitOnExecutionContext } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { afterEach, expect, test, vi } from "vitest";
import { findSource } from "../../../src/ingress/source-cache";
import { wakeReaders } from "../../../src/ingress/wake";
import { append } from "../../../src/store/log/append";
import { formatFacet } from "../../../src/store/log/entries";
import { pushSettings } from "../../../src/upkeep/publish";
import { wakeStalledRouting } from "../../../src/upkeep/stalled-routing";
import { newRoute, newSource, range } from "../../support/gateway";

afterEach(() => vi.restoreAllMocks());

const realNow = Date.now;
let aheadMs = 0;
function skip(ms) {
  aheadMs += ms;
  vi.spyOn(Date, "now").mockImplementation(() => realNow() + aheadMs);
}

/** Looks the sources up one after another, and counts the queries. */
async function lookUp(sources) {
  let queries = 0;
  const DB = { prepare: (text) => ++queries && env.DB.prepare(text) };
  const found = [];
  for (const { url } of sources) {
    const context = createExecutionContext();
    found.push(await findSource({ ...env, DB }, context, url.split("/").at(-1)));
    await waitOnExecutionContext(context);
  }
  return { queries, disabled: found.flatMap(({ id, disabled }) => (disabled ? id : [])) };
}

/** As another isolate would, which cannot tell this one. */
const disable = ({ id }) =>
  env.DB.prepare("UPDATE sources SET disabled_at = 1, version = version + 1 WHERE id = ?")
    .bind(id)
    .run();

test("one query renews all sources, unless one has changed", async () => {
  const sources = [];
  while (sources.length < 30) sources.push(await newSource());
  expect(await lookUp(sources)).toEqual({ queries: 9, disabled: [] });
  skip(5000);
  expect(await lookUp(sources)).toEqual({ queries: 1, disabled: [] });

  await disable(sources[10]);
  skip(5000);
  expect((await lookUp(sources)).disabled).toEqual([sources[10].id]);
  await disable(sources[20]);
  await pushSettings(env);
  skip(5000);
  expect(await lookUp(sources)).toEqual({ queries: 2, disabled: [sources[10].id, sources[20].id] });
  aheadMs = 0;
});

function connectionsNoting(wakes) {
  const getByName = (id) => ({ wake: (offers) => void wakes.push({ id, offers }) });
  return { ...env, CONNECTIONS: { getByName } };
}

test("beyond a rate, the wakes of a connection merge, and none is left out", async () => {
  const wakes = [];
  const readers = (previous) =>
    range(400).map((n) => ({ connectionId: `web_${n}`, offer: { previous, entries: [] } }));
  const noting = connectionsNoting(wakes);
  await Promise.all([1, 2, 3].map((previous) => wakeReaders(noting, readers(previous))));
  const byConnection = Map.groupBy(wakes, ({ id }) => id);
  expect(byConnection.size).toBe(400);
  for (const own of byConnection.values())
    expect(own.flatMap(({ offers }) => offers.map(({ previous }) => previous))).toEqual([1, 2, 3]);
  expect(wakes.length).toBeLessThanOrEqual(400 + 201);
});

test("upkeep wakes a connection only for a request that has had its time", async () => {
  const route = await newRoute();
  await route.send();
  await route.event("SUCCESSFUL");
  skip(5000);
  const entry = { id: "req_unannounced", source_id: route.source.id, ingested_at: Date.now() };
  const facet = formatFacet({ status: "accepted", verified: false });
  await append(env, [{ ...entry, facet, head: "{}", body: "", size: 0, object_key: null }]);
  const wakes = [];
  await wakeStalledRouting(connectionsNoting(wakes));
  expect(wakes).toEqual([]);
  skip(4000);
  await wakeStalledRouting(connectionsNoting(wakes));
  expect(wakes).toMatchObject([{ id: route.connection.id }]);
});
