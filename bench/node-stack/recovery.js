import { enqueueBacklog } from "./delivery.js";
import { newId, postgres } from "./stores.js";

const PAGE = 1000;

/**
 * Reads the ids that `query` selects through a cursor, and queues the events that `step` makes of
 * each page.
 */
async function queueInPages(query, values, step) {
  const client = await postgres.connect();
  try {
    await client.query(`DECLARE chosen CURSOR WITH HOLD FOR ${query}`, values);
    while (true) {
      const { rows } = await client.query(`FETCH ${PAGE} FROM chosen`);
      if (rows.length === 0) return;
      await enqueueBacklog((await step(rows.map(({ id }) => id))).rows);
    }
  } finally {
    client.release(true);
  }
}

export const releaseHeld = (connectionId) =>
  queueInPages(
    "SELECT id FROM events WHERE connection_id = $1 AND status = 'HOLD' ORDER BY created_at",
    [connectionId],
    (ids) =>
      postgres.query(
        `UPDATE events SET status = 'QUEUED' WHERE id = ANY($1)
        RETURNING id, connection_id, order_key`,
        [ids],
      ),
  );

/** A replay is a new event. */
export const replay = ({ connection_id, to }) =>
  queueInPages(
    "SELECT id FROM events WHERE connection_id = $1 AND created_at < $2 ORDER BY created_at",
    [connection_id, to],
    (ids) =>
      postgres.query(
        `INSERT INTO events
          (id, request_id, connection_id, status, order_key, headers, body, parent_id)
      SELECT pair.new_id, request_id, connection_id, 'QUEUED', order_key, headers, body, id
      FROM unnest($1::uuid[], $2::uuid[]) pair (id, new_id) JOIN events USING (id)
      RETURNING id, connection_id, order_key`,
        [ids, ids.map(newId)],
      ),
  );
