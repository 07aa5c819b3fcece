import { fileURLToPath } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { answerText, MAX_ANSWER_BYTES } from "../../../src/cli/mcp/answer";
import { useGateway } from "../support/gateway.js";

const gateway = useGateway();
const BIN = fileURLToPath(new URL("../../../bin/fasthook.js", import.meta.url));

async function connect(scope, ...flags) {
  const key = { name: `assistant-${crypto.randomUUID()}`, scopes: [scope] };
  const { api_key } = (await gateway.api("POST", "/project-api-keys", key)).data;
  const env = {
    FASTHOOK_URL: gateway.url,
    FASTHOOK_API_KEY: api_key,
    XDG_CONFIG_HOME: gateway.folder,
  };
  const client = new Client({ name: "test", version: "1" });
  const args = [BIN, "mcp", ...flags];
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env }));
  onTestFinished(() => client.close());
  async function call(name, input = {}) {
    const { isError, content } = await client.callTool({ name, arguments: input });
    expect(Buffer.byteLength(content[0].text)).toBeLessThanOrEqual(MAX_ANSWER_BYTES);
    return isError ? { error: content[0].text } : JSON.parse(content[0].text);
  }
  return { client, call };
}

const withoutUntrusted = (answer) =>
  JSON.stringify(answer, (key, value) => (key === "untrusted" ? undefined : value));

test("a failure is found and explained, with outside text marked and no source URL", async () => {
  const { source, connection, receiver, post, events } = await gateway.route({ status: 500 });
  receiver.reply = "OUTSIDE reply";
  const body = { type: "OUTSIDE.paid", order: "ord_77", lines: Array(20_000).fill("OUTSIDE") };
  const request_id = await post(body, { headers: { "x-note": "OUTSIDE" } });
  const [{ id: event_id }] = await events("FAILED", 1);
  const { client, call } = await connect("control:read");

  const { tools } = await client.listTools();
  expect(tools.map(({ annotations }) => annotations.readOnlyHint)).toEqual(Array(5).fill(true));
  const answers = await Promise.all([
    call("find_webhooks", { value: "ord_77", source: source.name }),
    call("show_webhook", { request_id }),
    call("find_failures", { connection: connection.name }),
    call("explain_failure", { event_id }),
    call("show_health"),
  ]);
  const attempt = { response_status: 500, untrusted: { reply: "OUTSIDE reply" } };
  expect(answers).toMatchObject([
    { webhooks: [{ request_id, source: source.name }] },
    {
      payload: { untrusted: { body: { order: "ord_77" } } },
      outcomes: [{ connection: connection.name, status: "FAILED", latest_attempts: [attempt] }],
    },
    { total: 1, failures: [{ event_id }] },
    { latest_attempts: [attempt], connection_now: { rules: [] } },
    { unresolved: 1, not_healthy: [{ name: connection.name }] },
  ]);
  expect(answers[1].payload.untrusted.body.lines.at(-1)).toMatch(/\d+ more/);
  expect(withoutUntrusted(answers)).not.toContain("OUTSIDE");
  expect(JSON.stringify(answers)).not.toContain(source.url.split("/").at(-1));

  expect((await call("retry_event", { event_id })).error).toContain("not found");
  expect((await call("find_webhooks", { sorce: "typo" })).error).toContain("sorce");
  expect((await call("show_webhook", { request_id: "req_missing" })).error).toContain(
    "req_missing",
  );
});

test("a redacted field is neither shown nor found", async () => {
  const { post, events } = await gateway.route({ source: { config: { redact: ["body.card"] } } });
  const request_id = await post({ card: "card-4242", order: "ord_88" });
  await events("SUCCESSFUL", 1);
  const { call } = await connect("control:read");
  const { payload } = await call("show_webhook", { request_id });
  expect(payload.untrusted.body).toEqual({ card: "[redacted]", order: "ord_88" });
  expect((await call("find_webhooks", { value: "card-4242" })).webhooks).toEqual([]);
});

test("acting takes both --allow-execute and a key that may", async () => {
  const { connection, receiver, post, events } = await gateway.route({ status: 500 });
  await post({ n: 1 });
  const [{ id: event_id }] = await events("FAILED", 1);
  receiver.status = 200;
  const reader = await connect("control:read", "--allow-execute");
  expect((await reader.call("retry_event", { event_id })).error).toContain("control:execute");

  const { call } = await connect("control:execute", "--allow-execute");
  await call("retry_event", { event_id });
  await events("SUCCESSFUL", 1);
  const paused = await call("set_connection_paused", { connection: connection.name, paused: true });
  expect(paused.paused_at).not.toBeNull();
});

test("any payload fits an answer, and leaves the gateway's own fields whole", async () => {
  const check = (value, copies, text) => {
    const untrusted = { body: Array(copies).fill({ [text.repeat(copies)]: value }) };
    const answer = answerText({ request_id: "req_1", payload: { untrusted } });
    expect(Buffer.byteLength(answer)).toBeLessThanOrEqual(MAX_ANSWER_BYTES);
    expect(JSON.parse(answer).request_id).toBe("req_1");
  };
  const payloads = [
    fc.jsonValue(),
    fc.integer({ min: 1, max: 500 }),
    fc.string({ unit: "binary" }),
  ];
  await fc.assert(fc.property(...payloads, check), { seed: 1, numRuns: 50 });
});
