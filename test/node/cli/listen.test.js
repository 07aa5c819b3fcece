import Stripe from "stripe";
import { expect, test } from "vitest";
import { until, useGateway } from "../support/gateway.js";

const gateway = useGateway();

async function keyWith(fields) {
  const body = { name: crypto.randomUUID(), scopes: ["tunnel:connect", "control:read"], ...fields };
  return (await gateway.api("POST", "/project-api-keys", body)).data.api_key;
}
const connectionsOf = async (source) =>
  (await gateway.api("GET", `/connections?source_id=${source.id}`)).count;

async function listen(receiver, args, options) {
  const run = gateway.spawn(["listen", `${receiver.url}/hooks`, ...args], options);
  await until(() => `${run.out}${run.err}`.includes("Listening") || run.child.exitCode !== null);
  expect(run.child.exitCode, run.err).toBeNull();
  return run;
}

test("two people listen at once without a right to write, and leave no route behind", async () => {
  const { source, post } = await gateway.route();
  const [all, paid] = [await gateway.receiver(500), await gateway.receiver()];
  const runs = await Promise.all([
    listen(all, [source.name, "--api-key", await keyWith()]),
    listen(paid, [
      source.name,
      "--api-key",
      await keyWith(),
      "--filter",
      '{"body":{"type":"paid"}}',
    ]),
  ]);
  await post({ type: "created" });
  await post({ type: "paid" }, { suffix: "/eu?a=1" });
  await until(() => all.calls.length === 2 && runs[1].out.includes("\n"));
  expect(paid.calls.map(({ url, bytes }) => [url, `${bytes}`])).toEqual([
    ["/hooks/eu?a=1", '{"type":"paid"}'],
  ]);
  expect(JSON.parse(runs[1].out)).toMatchObject({ source: source.name, type: "paid", status: 200 });
  expect((await gateway.run("export")).out).not.toContain("listen-");

  // A real failure's alert shows that alerts were reviewed after the laptop's failures.
  const failing = await gateway.route({ status: 500 });
  await failing.post({});
  const alerts = await until(async () => {
    const { models } = await gateway.api("GET", "/alerts?type=delivery_failed");
    return models.some((one) => one.destination_id === failing.destination.id) && models;
  });
  expect(alerts).toHaveLength(1);

  for (const { child } of runs) child.kill("SIGINT");
  expect(await Promise.all(runs.map(({ done }) => done))).toEqual([0, 0]);
  expect(await connectionsOf(source)).toBe(1);
});

test("on a terminal, r replays the last webhook with a valid signature, and q stops", async () => {
  const config = { auth: { secret: "whsec_listen" } };
  const source = await gateway.api("POST", "/sources", { name: "stripe", type: "STRIPE", config });
  const laptop = await gateway.receiver();
  const run = await listen(laptop, ["stripe", "--api-key", await keyWith()], { terminal: true });
  await gateway.json([
    "send",
    "stripe",
    "--json",
    '{"id":"evt_1","type":"invoice.paid\\u001b[2J"}',
  ]);
  await until(() => /stripe {2}invoice\.paid\\u001b\[2J.*200 OK.* \d+ ms/.test(run.out));
  run.child.stdin.write("r");
  const { bytes, headers } = await until(() => laptop.calls[1]);
  const event = Stripe.webhooks.constructEvent(bytes, headers["stripe-signature"], "whsec_listen");
  expect(event.id).toBe("evt_1");
  run.child.stdin.write("q");
  expect([await run.done, await connectionsOf(source)]).toEqual([0, 0]);
});

test("after a SIGKILL the route goes when its lease ends, with what waited for it", async () => {
  const { source, post } = await gateway.route();
  const run = await listen(await gateway.receiver(), [source.name]);
  run.child.kill("SIGKILL");
  await run.done;
  await post({ n: 1 });
  const [{ id, connection_id }] = (await gateway.api("GET", "/listeners")).models;
  const events = async (status) =>
    (await gateway.api("GET", `/events/count?connection_id=${connection_id}&status=${status}`))
      .count;
  await until(async () => (await events("SCHEDULED")) === 1);
  // In place of waiting out the 30 s that the command asks for.
  await gateway.api("POST", `/listeners/${id}/renew`, { lease: 1000 });
  await until(async () => (await connectionsOf(source)) === 1 && (await events("CANCELLED")) === 1);
  expect((await gateway.api("GET", "/listeners")).models).toEqual([]);
});

test("a listener is only for its owner, and for a key that may read the source", async () => {
  const { source, destination, post, events } = await gateway.route();
  const refusal = async (line, key) => (await gateway.run(`${line} --api-key ${key}`)).err;
  const line = `listen 9 ${source.name}`;
  expect(await refusal(line, await keyWith({ scopes: ["control:write"] }))).toContain(
    "tunnel:connect",
  );
  const start = `api POST /listeners --json {"source_id":"${source.id}"}`;
  expect(await refusal(start, await keyWith({ scopes: ["tunnel:connect"] }))).toContain(
    "control:read",
  );
  expect(await refusal(line, await keyWith({ destination_ids: [destination.id] }))).toContain(
    "limited",
  );

  await post({});
  const [event] = await events("SUCCESSFUL", 1);
  const [owner, other] = [await keyWith(), await keyWith()];
  const { id } = await gateway.json(`${start} --api-key ${owner}`);
  for (const line of [`tunnel --to 9 --destination ${id}`, `api DELETE /listeners/${id}`])
    expect(await refusal(line, other)).toContain("belongs to another key");
  const replay = `api POST /listeners/${id}/replay --json {"event_id":"${event.id}"}`;
  expect(await refusal(replay, owner)).toContain("no event of this listener");
  const borrowed = await gateway.run(
    `connections create --source ${source.id} --destination ${id}`,
  );
  expect(borrowed.err).toContain("is temporary");
  await gateway.json(`api DELETE /listeners/${id} --api-key ${owner}`);
});

test("only the admin listens to a source that redacts, also when it begins to", async () => {
  const { source } = await gateway.route();
  const key = `--api-key ${await keyWith()}`;
  const { id } = await gateway.json(
    `api POST /listeners --json {"source_id":"${source.id}"} ${key}`,
  );
  await gateway.api("PATCH", `/sources/${source.id}`, { config: { redact: ["body.card"] } });
  for (const line of [`listen 9 ${source.name}`, `api POST /listeners/${id}/renew`])
    expect((await gateway.run(`${line} ${key}`)).err).toContain("needs the admin key");
  const admins = await gateway.api("POST", "/listeners", { source_id: source.id });
  for (const one of [id, admins.id]) await gateway.api("DELETE", `/listeners/${one}`);
});

test.each([
  ["listen stripe 3000", "The port comes first"],
  ["listen 99999 stripe", "must be a port"],
  ["listen 9", "Name a source"],
  ["listen 9 stripe nobody", 'no source "nobody"'],
  ['listen 9 stripe --filter {"kind":1}', "kind"],
])("%s is refused, and makes no route", async (line, message) => {
  expect(await gateway.run(line)).toMatchObject({ code: 1, err: expect.stringContaining(message) });
  expect((await gateway.api("GET", "/listeners")).models).toEqual([]);
});
