import { expect, test } from "vitest";
import { api, call, newKey, newTransformation, scriptOf, uniqueName } from "./client";

const run = (body, status, key) =>
  api("PUT", "/transformations/run", { request: {}, ...body }, status, { key });
const SHOW_ENV = "return { ...request, body: context.env };";

test("a filter is tried on a sample, digit for digit", async () => {
  const matched = async (id) => {
    const body = `{"filter": {"type": "filter", "body": {"id": 820982911946154508},
      "headers": {"x-shop": "north"}},
      "input": {"headers": {"X-Shop": "north"}, "body": {"id": ${id}}}}`;
    return (await api("POST", "/filters/test", body)).matched;
  };
  expect([await matched("820982911946154508"), await matched("820982911946154509")]).toEqual([
    true,
    false,
  ]);
  const { message } = await api(
    "POST",
    "/filters/test",
    { filter: { body: { a: { $equals: 1 } } }, input: {} },
    400,
  );
  expect(message).toContain("$equals");
});

test("a sample may be larger than a setting", async () => {
  const input = { body: { text: "x".repeat(3e6), last: 1 } };
  expect(await api("POST", "/filters/test", { filter: { body: { last: 1 } }, input })).toEqual({
    matched: true,
  });
});

test("code is run on a sample, and answers with the result and its logs", async () => {
  const code = JSON.stringify(
    scriptOf('console.warn("hi"); request.body.next = request.body.id + 1n; return request;'),
  );
  const { body, text } = await call(
    "PUT",
    "/transformations/run",
    `{"code": ${code}, "request": {"query": "a=1", "body": {"id": 820982911946154508}}}`,
  );
  expect(text).toContain('"next":820982911946154509');
  expect(body).toMatchObject({
    request: { method: "POST", query: { a: "1" } },
    console: [{ type: "warn", message: "hi" }],
    log_level: "warn",
  });
});

test("a script's error is a 400, when it is run and when it is saved", async () => {
  expect(await run({ code: scriptOf('throw new Error("no thanks");') }, 400)).toMatchObject({
    error: "transformation_failed",
    message: expect.stringContaining("no thanks"),
  });
  expect(
    (await api("POST", "/transformations", { name: uniqueName(), code: "const = 1" }, 400)).message,
  ).toMatch(/^code: .*SyntaxError/);
  expect((await run({}, 400)).message).toContain("code or transformation_id");
});

test("a stored env reaches only the stored code, for a key that can write", async () => {
  const { name: transformation_id } = await newTransformation(SHOW_ENV, {
    env: { TOKEN: "stored" },
  });
  const { api_key: reader } = await newKey("control:execute");
  const placeholder = { TOKEN: "[redacted]" };
  expect((await run({ transformation_id })).request.body).toEqual({ TOKEN: "stored" });
  expect((await run({ transformation_id, env: { ...placeholder, B: "2" } })).request.body).toEqual({
    TOKEN: "stored",
    B: "2",
  });
  expect((await run({ transformation_id, code: scriptOf(`;${SHOW_ENV}`) })).request.body).toEqual(
    {},
  );
  await run({ transformation_id, code: scriptOf(`;${SHOW_ENV}`), env: placeholder }, 400);
  await run({ transformation_id }, 403, reader);
  await run({ transformation_id, code: scriptOf(SHOW_ENV) }, 403, reader);
  await run({ transformation_id, code: scriptOf(SHOW_ENV), env: placeholder });
  await run({ transformation_id, env: placeholder }, 400, reader);
  expect(
    (await run({ transformation_id, env: { TOKEN: "own" } }, 200, reader)).request.body,
  ).toEqual({ TOKEN: "own" });
});
