import { createExecutionContext, waitOnExecutionContext } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect } from "vitest";
import { app } from "../../../src/api/app";
import { unsealOrNull } from "../../../src/store/sealing";
import { newSource, ORIGIN } from "../../support/gateway";

export { newSource, ORIGIN, send } from "../../support/gateway";

/**
 * One call, straight to the app. `key: null` sends none, and `bindings` replace the instance's for
 * this call.
 */
export async function call(
  method,
  path,
  body,
  { key = env.FASTHOOK_API_KEY, headers, bindings, base = `${ORIGIN}/v1` } = {},
) {
  const request = new Request(base + path, {
    method,
    headers: { ...(key && { authorization: `Bearer ${key}` }), ...headers },
    body: body?.constructor === Object ? JSON.stringify(body) : body,
  });
  const context = createExecutionContext();
  const response = await app.fetch(request, { ...env, ...bindings }, context);
  await waitOnExecutionContext(context);
  const text = new TextDecoder().decode(await response.arrayBuffer());
  const isJson = text && response.headers.get("content-type")?.includes("json");
  return {
    status: response.status,
    headers: response.headers,
    text,
    body: isJson ? JSON.parse(text) : text,
  };
}

/** A call that must answer `status`. */
export async function api(method, path, body, status = 200, options = {}) {
  const answer = await call(method, path, body, options);
  expect(answer.status, `${method} ${path}: ${answer.text.slice(0, 300)}`).toBe(status);
  return answer.body;
}

export const uniqueName = () => `name-${crypto.randomUUID()}`;

/** Nothing is ever sent to it: tests that post webhooks use MOCK_API. */
export const newDestination = (config, fields) =>
  api("POST", "/destinations", {
    name: uniqueName(),
    config: { url: "https://receiver.test/hook", ...config },
    ...fields,
  });

export const newTransformation = (body = "return request;", fields = {}) =>
  api("POST", "/transformations", { name: uniqueName(), code: scriptOf(body), ...fields });

export const scriptOf = (body) => `addHandler("transform", (request, context) => { ${body} });`;

export async function newConnection(fields = {}) {
  const source_id = fields.source_id ?? (await newSource()).id;
  const destination_id =
    fields.destination_id ?? (await newDestination({}, { type: "MOCK_API" })).id;
  return api("POST", "/connections", { ...fields, source_id, destination_id });
}

export const newKey = async (...scopes) =>
  (await api("POST", "/project-api-keys", { name: uniqueName(), scopes }, 201)).data;

export const storedRow = (table, id) =>
  env.DB.prepare(`SELECT * FROM ${table} WHERE id = ?`).bind(id).first();

export const storedAuth = async (table, id) => unsealOrNull(env, (await storedRow(table, id)).auth);

/** Bindings whose first batch is replaced by `around`, which is given the real one. */
export function aroundFirstBatch(around) {
  let used = false;
  const batch = (statements) => {
    if (used) return env.DB.batch(statements);
    used = true;
    return around(() => env.DB.batch(statements));
  };
  return { bindings: { DB: { prepare: (text) => env.DB.prepare(text), batch } } };
}

/** Lets another call in between a call's reads and its write. */
export const racedBy = (rival) => aroundFirstBatch((write) => rival().then(write));
