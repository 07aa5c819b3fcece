// What version 0.1.0 stored opens whole: a data folder that was killed during an outage of D1, and
// a backup of it. write-fixture.js wrote both, and recorded that version's answers about them.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, test } from "vitest";
import { exchange, until } from "../faults/support/loopback.js";
import { startReceiver } from "../faults/support/receiver.js";
import { Serve } from "../faults/support/serve.js";
import { ARCHIVE, answerTo, CENTURY_DAYS, RECORDED, signed, TOKEN, withStores } from "./support.js";

const recorded = JSON.parse(gunzipSync(readFileSync(RECORDED)));
const { routes, sent } = recorded;
const VARIABLES = { RETENTION_DAYS: `${CENTURY_DAYS}` };
const SETTINGS = /^\/(sources|destinations|connections|transformations|project-[a-z-]+)$/;

/** What an upgrade or a restore may change, and the tests below check by its effect. */
const CHANGEABLE = ["rules", "paused_at", "updated_at"];
const withoutChangeable = (answer) =>
  JSON.parse(JSON.stringify(answer), (key, value) =>
    CHANGEABLE.includes(key) ? undefined : value,
  );

const OPENINGS = {
  async "a data folder"({ serve, receiver }) {
    // Waiting events go out at once, so the port that the fixture names has to change first.
    await withStores(serve.data, (db) =>
      db
        .prepare("UPDATE destinations SET config = replace(config, ?, ?)")
        .bind(recorded.receiverUrl, receiver.url)
        .run(),
    );
    await serve.start(VARIABLES);
  },

  async "a backup"({ serve, receiver, folder }) {
    rmSync(serve.data, { recursive: true });
    await serve.start(VARIABLES);
    await serve.cli("restore", "--from", join(folder, "backup"));
    for (const [name, { destinationId }] of Object.entries(routes)) {
      const credential = name === "signed" && { auth: { token: TOKEN } };
      const config = { url: `${receiver.url}/${name}`, ...credential };
      await serve.api("PATCH", `/destinations/${destinationId}`, { config });
    }
    for (const [name, { connectionId }] of Object.entries(routes)) {
      if (name !== "held" && name !== "deleted")
        await serve.api("PUT", `/connections/${connectionId}/unpause`);
    }
  },
};

describe.concurrent.each(Object.keys(OPENINGS))("%s of version 0.1.0", (opening) => {
  const isBackup = opening === "a backup";
  let folder, serve, receiver;

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "fasthook-upgrade-"));
    execFileSync("tar", ["-xzf", ARCHIVE, "-C", folder]);
    serve = new Serve(folder);
    receiver = await startReceiver();
    await OPENINGS[opening]({ serve, receiver, folder });
  }, 120_000);

  afterAll(async () => {
    await serve.kill();
    receiver.close();
    rmSync(folder, { recursive: true });
  });

  const callsTo = (name) => receiver.calls.filter(({ url }) => url === `/${name}`);
  const bodiesAt = (name) => callsTo(name).map(({ body }) => JSON.parse(body));
  const eventsOf = (name, filter) =>
    serve.list("/events", { connection_id: routes[name].connectionId, ...filter });
  const events = (name, status, count) =>
    until(`${name} has ${count} events that are ${status}`, async () => {
      const found = await eventsOf(name, { status });
      return found.length === count && found;
    });
  const send = (name, body, options) =>
    serve.post(routes[name].source, JSON.stringify(body), options);

  // In this order, as the later ones change the history that the first compares.
  const step = (name, run, timeout) => test(name, { concurrent: false, timeout }, run);

  step(
    "gives the answers that 0.1.0 gave, with any new fields",
    async ({ expect }) => {
      for (const [path, answer] of Object.entries(recorded.answers)) {
        const expected = SETTINGS.test(path) ? withoutChangeable(answer) : answer;
        // Records may still be moving to a new layout.
        const options = { message: path, timeout: 20_000, interval: 250 };
        await expect.poll(() => answerTo(serve, path), options).toMatchObject(expected);
      }
    },
    120_000,
  );

  step("sends scheduled, delayed and spooled webhooks once", async ({ expect }) => {
    for (const name of ["scheduled", "delayed", "spooled"]) {
      await events(name, "SUCCESSFUL", sent[name].length);
      const requestIds = callsTo(name).map(({ requestId }) => requestId);
      expect(requestIds.sort(), name).toEqual(sent[name].toSorted());
    }
    expect((await eventsOf("scheduled")).map(({ attempts }) => attempts)).toEqual([2, 2]);
  });

  step("keeps the order of each key", async ({ expect }) => {
    await events("ordered", "SUCCESSFUL", 6);
    const ofKey = (key) => bodiesAt("ordered").flatMap((body) => (body.key === key ? body.n : []));
    expect(ofKey(0)).toEqual([0, 2, 4]);
    expect(ofKey(1)).toEqual([1, 3, 5]);
  });

  step("records the results that had not reached D1", async ({ expect }) => {
    await events("outbox", "SUCCESSFUL", 3);
    // A backup holds nothing of the objects, so there these events are still waiting.
    expect(callsTo("outbox")).toHaveLength(isBackup ? 3 : 0);
  });

  step("releases held events, and still transforms before it filters", async ({ expect }) => {
    expect(callsTo("held")).toEqual([]);
    await serve.api("PUT", `/connections/${routes.held.connectionId}/unpause`);
    await send("held", { n: 2 });
    await send("held", { n: 20 });
    await events("held", "SUCCESSFUL", 7);
    const expected = [1, 3, 10, 11, 12, 13, 20].map((n) => ({ n, tag: "sealed" }));
    expect(bodiesAt("held").sort((a, b) => a.n - b.n)).toEqual(expected);
  });

  step("opens sealed secrets and knows its API keys", async ({ expect }) => {
    const body = { n: 99 };
    expect((await send("signed", body, signed("another body"))).status).toBe(401);
    expect((await send("signed", body, signed(JSON.stringify(body)))).status).toBe(200);
    await events("signed", "SUCCESSFUL", 3);
    expect(callsTo("signed")[0].headers.authorization).toBe(`Bearer ${TOKEN}`);
    const headers = { authorization: `Bearer ${recorded.readKey}` };
    expect((await exchange("GET", `${serve.url}/v1/sources`, null, headers)).status).toBe(200);
  });

  // Only the objects hold dedup keys.
  if (!isBackup) {
    step("remembers dedup keys", async ({ expect }) => {
      const [first] = await eventsOf("deduplicated");
      await send("deduplicated", { n: 0 });
      const ignored = await events("deduplicated", "CANCELLED", 3);
      expect(ignored.at(-1).duplicate_of_event_id).toBe(first.id);
    });
  }

  step("retries old failures, as the same deliveries", async ({ expect }) => {
    const unresolved = await eventsOf("failing", { unresolved: true });
    expect(unresolved).toHaveLength(4);
    await serve.api("POST", `/events/${unresolved[0].id}/retry`);
    await events("failing", "SUCCESSFUL", 13);
    const filter = { connection_id: routes.failing.connectionId, unresolved: true };
    await serve.api("POST", "/events/bulk_operations", filter);
    await events("failing", "SUCCESSFUL", 16);
    const deliveries = callsTo("failing").map(({ headers }) => headers["x-fasthook-delivery-id"]);
    expect(deliveries.sort()).toEqual(unresolved.map(({ delivery_id }) => delivery_id).sort());
    expect(await eventsOf("failing", { unresolved: true })).toEqual([]);
  });

  step("replays old requests byte for byte, and erases them", async ({ expect }) => {
    expect(callsTo("plain")).toEqual([]);
    const filter = { source_id: routes.plain.source.id };
    const originals = await serve.list("/requests", { ...filter, is_retry: false });
    for (const { id } of originals) await serve.api("POST", `/requests/${id}/retry`);
    await events("plain", "SUCCESSFUL", 22 + originals.length);
    const digests = receiver.calls.flatMap(({ url, digest }) =>
      /^\/plain/.test(url) ? digest : [],
    );
    const stored = originals.map(({ id }) => recorded.answers[`/requests/${id}/raw_body`].digest);
    expect(digests.sort()).toEqual(stored.sort());
    for (const { id } of originals) await serve.api("DELETE", `/requests/${id}`);
    expect(await serve.list("/requests", filter)).toEqual([]);
    expect(await eventsOf("plain")).toEqual([]);
  });

  step("keeps exported requests, in the history or in their files", async ({ expect }) => {
    const listed = await serve.list("/requests", { source_id: routes.exported.source.id });
    await serve.kill();
    let found = JSON.stringify(listed);
    await withStores(serve.data, async (_, bucket) => {
      for (const { key } of (await bucket.list({ prefix: "exports/" })).objects)
        found += await (await bucket.get(key)).text();
    });
    for (const id of sent.exported) expect(found).toContain(id);
  });
});
