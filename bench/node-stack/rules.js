import { createHmac, timingSafeEqual } from "node:crypto";
import { createContext, runInContext } from "node:vm";
import { redis, settings } from "./stores.js";

export function isSigned({ signature_header, secret }, headers, body) {
  const expected = createHmac("sha256", secret).update(body).digest();
  const given = Buffer.from(headers[signature_header] ?? "", "hex");
  return given.length === expected.length && timingSafeEqual(given, expected);
}

/**
 * Compiled once and run at V8's speed. Unlike the gateway's sandbox, this is no barrier against
 * hostile code.
 */
export function compile(code) {
  let handler;
  runInContext(code, createContext({ addHandler: (_, given) => (handler = given) }));
  return handler;
}

const keyOf = (paths, envelope) =>
  JSON.stringify(
    paths.map((path) => path.split(".").reduce((value, name) => value?.[name], envelope)),
  );

const matches = (pattern, value) =>
  typeof pattern === "object"
    ? Object.entries(pattern).every(([name, part]) => matches(part, value?.[name]))
    : pattern === value;

/** The columns of a connection's event that its rules decide. */
export async function applyRules({ id, rules, isPaused }, received) {
  const { deduplicate, transform, filter, order } = rules;
  if (deduplicate) {
    const key = `seen:${id}:${keyOf(deduplicate.include_fields, received)}`;
    const isFirst = await redis.set(key, 1, "PX", deduplicate.window, "NX");
    if (!isFirst) return { status: "CANCELLED", ignored_reason: "deduplicate" };
  }
  const envelope = transform
    ? settings.get(transform.transformation_id).run(structuredClone(received))
    : received;
  if (filter && !matches(filter.body, envelope.body))
    return { status: "CANCELLED", ignored_reason: "filter" };
  return {
    status: isPaused ? "HOLD" : "QUEUED",
    order_key: order && keyOf(order.key_fields, envelope),
    headers: transform && JSON.stringify(envelope.headers),
    body: transform && JSON.stringify(envelope.body),
  };
}
