import { enqueue } from "./delivery.js";
import { applyRules, isSigned } from "./rules.js";
import { newId, statement } from "./stores.js";

/** A payload up to this size travels in its job, which saves the worker a query. */
const INLINE_BYTES = 64 * 1024;

const insert = statement(
  "receive",
  `WITH request AS (INSERT INTO requests (id, source_id, status, verified, headers, body)
    VALUES ($1, $2, $3, $4, $5, $6))
  INSERT INTO events
    (id, request_id, connection_id, status, ignored_reason, order_key, headers, body)
  SELECT id, $1, connection_id, status, ignored_reason, order_key, headers, body
  FROM json_populate_recordset(NULL::events, $7)`,
);

/** Commits the request and its events in one statement, and queues the events. */
export async function receive({ id: sourceId, config, connections }, request, bytes) {
  const [id, headers, body] = [newId(), JSON.stringify(request.headers), bytes.toString()];
  if (config.auth && !isSigned(config.auth, request.headers, bytes)) {
    await insert(id, sourceId, "rejected", false, headers, body, "[]");
    return [401, { request_id: id }];
  }
  const envelope = { headers: request.headers, body: JSON.parse(body) };
  const events = await Promise.all(
    connections.map(async (connection) => ({
      id: newId(),
      connection_id: connection.id,
      ...(await applyRules(connection, envelope)),
    })),
  );
  await insert(
    id,
    sourceId,
    "accepted",
    Boolean(config.auth),
    headers,
    body,
    JSON.stringify(events),
  );
  const withPayload = (event) => {
    const payload = { headers: event.headers ?? headers, body: event.body ?? body };
    const { id, connection_id, order_key } = event;
    return {
      id,
      connection_id,
      order_key,
      payload: payload.body.length <= INLINE_BYTES ? payload : undefined,
    };
  };
  await Promise.all(
    events.filter(({ status }) => status === "QUEUED").map((event) => enqueue(withPayload(event))),
  );
  return [200, { request_id: id }];
}
