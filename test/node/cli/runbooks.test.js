// The commands and bodies with which people throttle, deduplicate and recover.
import { expect, test } from "vitest";
import { until, useGateway } from "../support/gateway.js";

const gateway = useGateway();
const around = () =>
  [-600_000, 600_000].map((offset) => new Date(Date.now() + offset).toISOString());
const update = (kind, id, body) =>
  gateway.json(`${kind} update ${id} --json-file ${gateway.write("body.json", body)}`);

test("an outage is measured, inspected, paused, throttled and replayed", async () => {
  const { source, destination, connection, receiver, post, events } = await gateway.route({
    status: 500,
  });
  const [from, to] = around();
  const range = `--from ${from.replace(/\.\d+/, "")} --to ${to.replace(/\.\d+/, "")}`;
  await post({ n: 1 });
  await post({ n: 2 });
  await events("FAILED", 2);

  await until(
    async () =>
      (await gateway.json(`metrics requests --source_id ${source.id} ${range}`)).totals.count === 2,
  );
  await until(
    async () =>
      (await gateway.json(`metrics events --destination_id ${destination.id} ${range}`)).totals
        .failed_count === 2,
  );
  expect(
    (await gateway.json(`events count --destination_id ${destination.id} --status failed`)).count,
  ).toBe(2);
  const upper = await gateway.json(
    `events list --destination_id ${destination.id} --status FAILED --limit 50`,
  );
  const lower = await gateway.json(
    `events list --destination_id ${destination.id} --status failed --limit 50`,
  );
  expect(lower.models).toEqual(upper.models);
  const [event] = upper.models;
  expect((await gateway.json(`attempts list --event_id ${event.id}`)).models).toMatchObject([
    { response_status: 500 },
  ]);

  expect((await gateway.json(`connections pause ${connection.id}`)).paused_at).not.toBeNull();
  expect(await gateway.run(`events retry ${event.id}`)).toMatchObject({
    code: 1,
    err: expect.stringContaining("paused"),
  });
  const limit = { rate_limit: 120, rate_limit_period: "minute" };
  expect((await update("destinations", destination.id, { config: limit })).config).toMatchObject({
    ...limit,
    url: receiver.url,
  });
  receiver.status = 200;
  expect((await gateway.json(`connections unpause ${connection.id}`)).paused_at).toBeNull();

  expect((await gateway.json(`events retry ${event.id}`)).event_id).toBe(event.id);
  await events("SUCCESSFUL", 1);
  gateway.write("window.json", {
    type: "event_bulk_retry",
    filter: { destination_id: destination.id, status: "failed", from, to },
  });
  const { id } = await gateway.json("events bulk-operations create --json-file window.json");
  expect(await gateway.json(`events bulk-operations watch ${id}`)).toMatchObject({
    status: "COMPLETED",
    done_count: 1,
  });
  await events("SUCCESSFUL", 2);
});

test("flat bulk filters replay events and requests", async () => {
  const { source, destination, receiver, post, events } = await gateway.route({ status: 503 });
  const [from, to] = around();
  const request = await post({ n: 1 });
  await events("FAILED", 1);
  receiver.status = 200;

  gateway.write("events.json", { from, to, status: "FAILED", destination_id: destination.id });
  await gateway.json("events bulk-operations create --json-file events.json");
  await events("SUCCESSFUL", 1);
  gateway.write("requests.json", { from, to, status: "accepted", source_id: source.id });
  await gateway.json("requests bulk-operations create --json-file requests.json");
  await events("SUCCESSFUL", 2);
  await gateway.json(`requests retry ${request}`);
  await events("SUCCESSFUL", 3);
});

test("single retries need no body over plain HTTP", async () => {
  const { post, events } = await gateway.route();
  const request = await post({ n: 1 });
  const [event] = await events("SUCCESSFUL", 1);
  await gateway.api("POST", `/requests/${request}/retry`);
  await gateway.api("POST", `/events/${event.id}/retry`);
  expect(await events("SUCCESSFUL", 3)).toHaveLength(3);
});

test("a filter on body, header and path lets only its events through", async () => {
  const { connection, post, events } = await gateway.route();
  const filter = {
    type: "filter",
    body: { type: "invoice.paid" },
    headers: { "stripe-signature": { $exists: true } },
    path: { $starts_with: "/stripe" },
  };
  await update("connections", connection.id, { rules: [filter] });
  const options = { suffix: "/stripe/live", headers: { "stripe-signature": "t=1" } };
  const passed = await post({ type: "invoice.paid" }, options);
  await post({ type: "invoice.voided" }, options);
  await post({ type: "invoice.paid" }, { suffix: "/stripe" });
  await events("CANCELLED", 2);
  expect(await events("SUCCESSFUL", 1)).toMatchObject([{ request_id: passed }]);
});

test.each([
  [3, ["429", "500-599"], 429, "SCHEDULED"],
  [5, ["429", "500-599", "!501"], 501, "FAILED"],
  [3, [">=500"], 502, "SCHEDULED"],
  [3, ["503", "504"], 500, "FAILED"],
])("with %i retries on %j, a %i leaves the event %s", async (count, codes, status, outcome) => {
  const { connection, post, events } = await gateway.route({ status });
  const rule = {
    type: "retry",
    strategy: "exponential",
    interval: 30_000,
    count,
    response_status_codes: codes,
  };
  expect((await update("connections", connection.id, { rules: [rule] })).rules).toEqual([rule]);
  await post({ n: 1 });
  await until(async () => (await events(outcome, 1))[0].attempts === 1);
});

test.each([
  [{ include_fields: ["body.id"] }],
  [{ include_fields: ["body.id", "body.type", "body.data.object.id", "body.items[*].id"] }],
  [{ exclude_fields: ["body.sent_at", "body.delivery_id", "body.retry_count"] }],
])("deduplicating with %j drops the repeat only", async (fields) => {
  const { connection, post, events } = await gateway.route();
  await update("connections", connection.id, {
    rules: [{ type: "deduplicate", window: 300_000, ...fields }],
  });
  const order = { type: "order.paid", data: { object: { id: "ord_1" } }, items: [{ id: 1 }] };
  const send = (id, n) => post({ id, ...order, sent_at: n, delivery_id: n, retry_count: n });
  await send("evt_123", 1);
  const repeat = await send("evt_123", 2);
  await send("evt_456", 3);
  await events("SUCCESSFUL", 2);
  expect((await gateway.json(`requests ignored-events ${repeat}`)).models).toMatchObject([
    { reason: "deduplicate" },
  ]);
});

test("a failure is retried once and dismissed, and a new connection is backfilled", async () => {
  const { source, connection, post, events } = await gateway.route({ status: 500 });
  await post({ n: 1 });
  const [failed] = await events("FAILED", 1);
  const retry = `events retry ${failed.id} --new-delivery-id --idempotency-key once`;
  const { replay_event_id: replay } = await gateway.json(retry);
  expect(await gateway.json(retry)).toMatchObject({ replay_event_id: replay });
  expect((await events("FAILED", 2))[0]).toMatchObject({ id: replay, delivery_id: replay });
  expect((await gateway.run("status --output table")).out).toMatch(
    new RegExp(`${connection.name} +failing +0 +1`),
  );
  expect(await gateway.json(`events dismiss ${replay}`)).toMatchObject({ dismissed: true });

  const { destination, receiver } = await gateway.route();
  const ends = { source_id: source.id, destination_id: destination.id };
  const { name } = await gateway.api("POST", "/connections", ends);
  expect(await gateway.json(`connections backfill ${name} --from now-1h --watch`)).toMatchObject({
    status: "COMPLETED",
    done_count: 1,
  });
  await until(() => receiver.calls.length === 1);
});
