import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { newRoute, transformRule } from "../../support/gateway";

const MANY = [
  [gzipSync(`{"a":"1","rows":[${"{},".repeat(1_000_000)}{}]}`), "application/json"],
  [gzipSync(`a=1${"&b".repeat(100_000)}`), "application/x-www-form-urlencoded"],
];
const sendAll = async (route) => {
  for (const [body, type] of MANY)
    await route.send(body, { headers: { "content-encoding": "gzip", "content-type": type } });
};

test.each([
  ["a body filter", async () => ({ type: "filter", body: { a: "1" } })],
  ["a transformation", () => transformRule("return request")],
])("a body with too many values to parse fails %s, and says why", async (_name, ruleOf) => {
  const route = await newRoute({ rules: [await ruleOf()] });
  await sendAll(route);
  for (const { failure_message } of await route.events("FAILED", 2))
    expect(failure_message).toMatch(/over 1,000,000 objects/);
});

test("without such a rule it is delivered as it came", async () => {
  const rules = [
    { type: "deduplicate", window: 1000 },
    { type: "filter", method: "POST" },
  ];
  const route = await newRoute({ rules });
  await sendAll(route);
  const calls = await route.receiver.received(2);
  for (const [body] of MANY) expect(calls.some(({ bytes }) => bytes.equals(body))).toBe(true);
});
