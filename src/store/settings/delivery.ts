// The settings that delivery reads. Free of drizzle, which would slow a destination's start.
import type { Rule } from "../../model/schemas/rules";
import type { DestinationConfig, DestinationType } from "../../model/settings";
import { all, batch, rowsOf, sql } from "../sql";
import { stateValue } from "../state";

interface Switches {
  paused_at: number | null;
  disabled_at: number | null;
  deleted_at: number | null;
}

export interface DeliveryConnection extends Switches {
  id: string;
  /** Only those that bear on delivery. */
  rules: Rule[];
  /** Sealed. */
  source_auth: string | null;
  routed_seq: number;
  replayed_seq: number;
}

export interface DeliverySettings extends Switches {
  generation: string;
  type: DestinationType;
  config: DestinationConfig;
  /** Sealed. */
  auth: string | null;
  paused_until: number | null;
  connections: DeliveryConnection[];
}

/** A destination with its connections, deleted ones too. */
export async function readDeliverySettings(
  db: D1Database,
  id: string,
): Promise<DeliverySettings | null> {
  const [destinations, connections] = await batch(db, [
    sql`SELECT type, config, auth, paused_at, paused_until, disabled_at, deleted_at,
        coalesce(${stateValue("generation")}, '') AS generation
      FROM destinations WHERE id = ${id}`,
    sql`SELECT c.id, c.paused_at, c.disabled_at, c.deleted_at, c.routed_seq, c.replayed_seq,
        s.auth AS source_auth, (SELECT json_group_array(json(value)) FROM json_each(c.rules)
          WHERE value ->> 'type' IN ('retry', 'order', 'fair')) AS rules
      FROM connections c LEFT JOIN sources s ON s.id = c.source_id WHERE c.destination_id = ${id}`,
  ]);
  const [row] = rowsOf<DeliverySettings & { config: string }>(destinations);
  if (!row) return null;
  return {
    ...row,
    config: JSON.parse(row.config),
    connections: rowsOf<DeliveryConnection & { rules: string }>(connections).map((connection) => ({
      ...connection,
      rules: JSON.parse(connection.rules),
    })),
  };
}

export async function tunnelDestinationIds(db: D1Database): Promise<string[]> {
  const query = sql`SELECT id FROM destinations WHERE type = 'CLI' AND deleted_at IS NULL`;
  return (await all<{ id: string }>(db, query)).map(({ id }) => id);
}
