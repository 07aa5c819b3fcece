import { createHmac } from "node:crypto";
import Stripe from "stripe";
import { expect, test } from "vitest";
import { until, useGateway } from "../support/gateway.js";

const gateway = useGateway();
const withJson = (line, body) => [
  ...line.split(" "),
  "--json",
  typeof body === "string" ? body : JSON.stringify(body),
];

test("settings are made, changed and removed by name", async () => {
  const source = await gateway.json(["sources", "create", "--name", "café/eu 1"]);
  await gateway.json("destinations upsert --name mock --type mock_api");
  const { name } = await gateway.json([
    "connections",
    "create",
    "--source",
    source.name,
    "--destination",
    "mock",
  ]);
  expect(
    (await gateway.json(["connections", "list", "--source-id", source.name])).models,
  ).toMatchObject([{ name }]);
  expect((await gateway.json(["sources", "disable", source.name])).status).toBe("disabled");
  expect((await gateway.json(["sources", "enable", source.name])).status).toBe("enabled");
  expect((await gateway.json("destinations update mock --description spare")).description).toBe(
    "spare",
  );
  expect((await gateway.json("destinations pause mock")).paused_at).not.toBeNull();
  expect((await gateway.json("destinations unpause mock")).paused_at).toBeNull();
  expect((await gateway.json("destinations status mock")).backlog).toBe(0);
  expect((await gateway.run("destinations delete mock")).err).toContain(name);
  expect((await gateway.json("destinations delete mock --force")).deleted).toBe(true);
  expect((await gateway.run(["connections", "get", name])).code).toBe(1);
});

test("a connection made with flags retries, and one made from JSON is as given", async () => {
  const { source, destination } = await gateway.route();
  const ends = `--source ${source.name} --destination ${destination.name}`;
  for (const verb of ["create", "upsert"]) {
    const { rules } = await gateway.json(`connections ${verb} --name flags ${ends}`);
    expect(rules).toMatchObject([{ type: "retry", count: 15 }]);
  }
  const given = await gateway.json(withJson(`connections create ${ends}`, { name: "json" }));
  expect(given.rules).toEqual([]);
});

test("on a terminal, a bulk erasure says how much it covers and asks first", async () => {
  const { source, post, events } = await gateway.route();
  await post({ n: 1 });
  await events("SUCCESSFUL", 1);
  const line = `requests bulk-operations create --type request_bulk_erase --source-id ${source.id}`;
  const left = async () =>
    (await gateway.api("GET", `/requests/count?source_id=${source.id}`)).count;
  const answer = async (text) => {
    const run = gateway.spawn(line.split(" "), { terminal: true });
    await until(() => run.out.includes("[y/N]"));
    expect(run.out).toContain(`Erase 1 request on ${gateway.url}`);
    run.child.stdin.write(text);
    return run.done;
  };
  expect([await answer("\r"), await left()]).toEqual([1, 1]);
  expect(await answer("y\r")).toBe(0);
  await until(async () => (await left()) === 0);
});

test("disable says how many events will fail, and asks on a terminal", async () => {
  const { connection, post, events } = await gateway.route({
    rules: [{ type: "delay", delay: 600_000 }],
  });
  await Promise.all([post({ n: 1 }), post({ n: 2 })]);
  await events("SCHEDULED", 2);
  const asked = gateway.spawn(["connections", "disable", connection.name], { terminal: true });
  await until(() => asked.out.includes("[y/N]"));
  asked.child.stdin.write("n\r");
  expect(await asked.done).toBe(1);
  const told = await gateway.run(`connections disable ${connection.name}`);
  expect(told).toMatchObject({ code: 0, err: expect.stringContaining("fails 2 waiting events") });
  await events("FAILED", 2);
});

test("long integers keep their digits, and an update says which rules it dropped", async () => {
  const { connection } = await gateway.route();
  const filter = '{"type":"filter","body":{"id":820982911946154509}}';
  const first = await gateway.run(
    withJson(
      `connections update ${connection.name}`,
      `{"rules":[${filter},{"type":"retry","count":1}]}`,
    ),
  );
  expect(first).toMatchObject({
    out: expect.stringContaining('"id": 820982911946154509'),
    err: "",
  });
  const second = await gateway.run(
    withJson(`connections update ${connection.name}`, { rules: [{ type: "retry", count: 2 }] }),
  );
  expect(second).toMatchObject({
    code: 0,
    err: `\`rules\` is replaced whole, so this dropped:\n  ${filter}\n`,
  });
});

test("history is read, searched, cancelled and erased", async () => {
  const { source, connection, post, events } = await gateway.route({
    rules: [{ type: "delay", delay: 600_000 }],
  });
  const request = await post('{"order": "needle"}');
  await post({ order: "hay" });
  await post({ order: "straw" });
  const oldest = (await events("SCHEDULED", 3)).at(-1);

  expect(
    (await gateway.json(`requests list --source-id ${source.name} --q NEEDLE`)).models,
  ).toMatchObject([{ id: request }]);
  expect(
    (
      await gateway.json(
        `events count --connection-id ${connection.name} --status hold --status scheduled`,
      )
    ).count,
  ).toBe(3);
  expect(
    (await gateway.json(`requests count --source_id ${source.name} --is-retry false`)).count,
  ).toBe(3);
  expect((await gateway.json(`requests get ${request}`)).data.body).toEqual({ order: "needle" });
  expect((await gateway.run(`requests raw-body ${request}`)).out).toBe('{"order": "needle"}');
  expect((await gateway.json(`requests events ${request}`)).models).toMatchObject([
    { id: oldest.id },
  ]);
  expect((await gateway.json(`requests trace ${request}`)).events).toHaveLength(1);
  expect(
    (await gateway.json(`connections latest-input ${connection.name}`)).latest_input.input.body,
  ).toEqual({
    order: "straw",
  });
  expect((await gateway.json(`events cancel ${oldest.id}`)).status).toBe("CANCELLED");

  const cancel =
    `events bulk-operations create --type event_bulk_cancel ` +
    `--source-id ${source.name} --status scheduled`;
  expect((await gateway.json(`${cancel} --dry-run`)).total_count).toBe(2);
  const done = await gateway.json(`${cancel} --watch`);
  expect(done).toMatchObject({ status: "COMPLETED", done_count: 2 });
  expect((await gateway.json("events bulk-operations list --bucket history")).models[0].id).toBe(
    done.id,
  );
  expect((await gateway.run(`events bulk-operations watch ${done.id} -o table`)).out).toMatch(
    /^█{30} 2\/2 COMPLETED/,
  );
  expect((await gateway.run(`events bulk-operations cancel ${done.id}`)).code).toBe(1);
  expect((await gateway.json(`requests delete ${request}`)).deleted).toBe(true);
});

test("lists, counts and bulk commands search by value and by pattern", async () => {
  const { source, post, events } = await gateway.route();
  const headers = { "x-shop": "eu" };
  const wanted = await post('{"order":820982911946154509}', { suffix: "/paid?page=2", headers });
  await post('{"order":820982911946154508}');
  await events("SUCCESSFUL", 2);
  const searches = [
    "--value 820982911946154509",
    '--body {"order":820982911946154509}',
    '--headers {"x-shop":"eu"} --query {"page":"2"} --path "/paid"',
  ];
  for (const search of searches) {
    const flags = `--source-id ${source.name} ${search}`;
    const lines = ["requests list", "events count", "events bulk-operations create --dry-run"];
    expect(await Promise.all(lines.map((line) => gateway.json(`${line} ${flags}`)))).toMatchObject([
      { models: [{ id: wanted }] },
      { count: 1 },
      { total_count: 1 },
    ]);
  }
  expect((await gateway.run("requests list --body {order")).err).toMatch(/^body.*JSON/);
});

test("send signs as the provider would, without the caller knowing the secret", async () => {
  const unchanged = { config: { url: "", refresh_signature: false } };
  for (const type of ["STRIPE", "GITHUB"]) {
    const receiver = await gateway.receiver();
    unchanged.config.url = receiver.url;
    const { source } = await gateway.route({
      source: { type, config: { auth: { secret: "whsec_s3" } } },
      destination: unchanged,
    });
    const args = [
      ...withJson(`send ${source.name} --path /a?b=1`, '{ "id": "é" }'),
      "-H",
      "X-GitHub-Event: push",
    ];
    expect(await gateway.json(args)).toMatchObject({
      status: 200,
      request_id: expect.stringMatching(/^req_/),
    });
    const { url, headers, bytes } = await until(() => receiver.calls[0]);
    expect([url, headers["x-github-event"], `${bytes}`]).toEqual([
      "/a?b=1",
      "push",
      '{ "id": "é" }',
    ]);
    if (type === "STRIPE")
      expect(
        Stripe.webhooks.constructEvent(bytes, headers["stripe-signature"], "whsec_s3").id,
      ).toBe("é");
    else
      expect(headers["x-hub-signature-256"]).toBe(
        `sha256=${createHmac("sha256", "whsec_s3").update(bytes).digest("hex")}`,
      );
  }
});

test("send carries any bytes, and says why it cannot send", async () => {
  const { source, receiver } = await gateway.route();
  const bytes = Buffer.from([0, 255, 13, 10]);
  await gateway.json(`send ${source.name} --file ${gateway.write("blob.bin", bytes)}`);
  expect((await until(() => receiver.calls[0])).bytes).toEqual(bytes);

  await gateway.json("sources create --name unready --type STRIPE");
  expect(await gateway.run("send unready")).toMatchObject({
    code: 1,
    err: "There is no secret to sign with.\n",
  });
  expect((await gateway.run(`send ${source.name} --path /../other`)).err).toContain(
    "must stay under the source's URL",
  );
  await gateway.json(`sources disable ${source.name}`);
  expect(await gateway.run(`send ${source.name}`)).toMatchObject({
    code: 1,
    err: expect.stringContaining("answered 403"),
  });
});

test("a transformation is stored, tried and audited", async () => {
  gateway.write(
    "tag.js",
    'addHandler("transform", (r) => { console.log("hi"); ' +
      "return { ...r, body: { was: r.body.n } }; });",
  );
  const { id } = await gateway.json("transformations create --name tag --code-file tag.js");
  expect(
    (await gateway.json(withJson("transformations run tag", { request: { body: { n: 1 } } })))
      .request.body,
  ).toEqual({ was: 1 });
  const { connection, post, events } = await gateway.route({
    rules: [{ type: "transform", transformation_id: id }],
  });
  await post({ n: 2 });
  await events("SUCCESSFUL", 1);
  const tried = await gateway.json(
    `transformations run --code-file tag.js --connection ${connection.name}`,
  );
  expect(tried.request.body).toEqual({ was: 2 });
  const [execution] = (await gateway.json("transformations executions tag")).models;
  expect((await gateway.json(`transformations execution tag ${execution.id}`)).logs).toMatchObject([
    { message: "hi" },
  ]);
});

test("tail follows events as their status changes", async () => {
  const { connection, post, events } = await gateway.route();
  await gateway.json(`connections pause ${connection.id}`);
  await post({ n: 1 });
  await events("HOLD", 1);
  const tail = gateway.spawn(["events", "tail", "--connection-id", connection.name]);
  await until(() => tail.out.includes("HOLD"));
  await gateway.json(`connections unpause ${connection.id}`);
  await post({ n: 2 });
  const lines = () =>
    tail.out
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  await until(() => lines().filter(({ status }) => status === "SUCCESSFUL").length === 2);
  expect(lines().filter(({ status }) => status === "HOLD")).toHaveLength(1);

  await post({ type: "order.paid" });
  const table = gateway.spawn([
    "events",
    "tail",
    "--connection-id",
    connection.name,
    "-o",
    "table",
  ]);
  await until(() => table.out.includes(`${connection.name}  order.paid`));
});

test("tables and charts are readable, and no payload steers the terminal", async () => {
  const { source, destination, connection, receiver, post, events } = await gateway.route({
    status: 500,
  });
  const hostile = "\x1b]0;title\x07\x9b2J\u202eevil";
  receiver.reply = hostile;
  const request = await post({ note: hostile, type: `order.paid${hostile}` });
  const [event] = await events("FAILED", 1);
  const views = {
    [`attempts list --event-id ${event.id}`]: /REPLY\n.*FAILED.*\\u001b\]0;title/,
    [`requests get ${request}`]: /\\u009b2J\\u202eevil/,
    [`requests trace ${request}`]: new RegExp(
      `^order.paid.* from ${source.name}\\nAT .*${connection.name}, attempt 1: 500\\n  \\\\u001b`,
      "s",
    ),
    [`requests list --source-id ${source.name}`]: new RegExp(
      `accepted +${source.name} +order.paid`,
    ),
    [`requests events ${request}`]: new RegExp(`FAILED +${connection.name} +order.paid`),
    "events list --limit 1": /1 of \d+ shown\. For more, add --cursor \S+/,
    [`events count --source-id ${source.name}`]: /^1\n$/,
    [`metrics attempts --destination-id ${destination.name}`]: /failed_count +1 │ *█ *│ peak 1/,
    [`sources get ${source.name}`]: /^FIELD +VALUE\n.*config\.auth_type +null/s,
    "sources list": /^ID +NAME +TYPE +STATUS +URL\n/,
    "destinations list": new RegExp(receiver.url),
    "connections list": new RegExp(`${source.name} +${destination.name} +enabled`),
    "alerts list --type storage": /^Nothing found/,
  };
  for (const [line, pattern] of Object.entries(views)) {
    const { out, err } = await gateway.run(`${line} --output table`);
    expect(out, `${line}: ${err}`).toMatch(pattern);
    expect(out.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  }
});

test("the signing secret and any other route are within reach", async () => {
  const signing_secret = `whsec_${Buffer.alloc(32, 1).toString("base64")}`;
  await gateway.json(withJson("project-secrets update", { signing_secret }));
  expect(await gateway.json("project-secrets get")).toMatchObject({ signing_secret });
  expect((await gateway.json("project-secrets rotate")).signing_secret).not.toBe(signing_secret);
  expect((await gateway.json(withJson("api post /v1/sources", { name: "by-api" }))).name).toBe(
    "by-api",
  );
  expect((await gateway.run("api GET metrics/prometheus")).out).toContain("# TYPE");
});
