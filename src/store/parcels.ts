import type { Env } from "../env";
import { ROW_WEIGHT } from "./log";
import { type PackablePayload, unpack } from "./packs";
import type { Payload } from "./payloads";
import { all, each, raw, type Sql, sql } from "./sql";

/** What an event sends. */
export interface Parcel extends Payload {
  request_id: string;
}

/** An event's payload is its request's, or with `payloadSeq` the output of those executions: by default the last. */
export type ParcelKey = [
  connectionId: string,
  requestSeq: number,
  payloadSeq: number | null,
  step?: number,
];

const LOAD_BYTES = 2 ** 20;

/** Every key's parcel, a run at a time. */
export async function* parcelRuns(env: Env, keys: ParcelKey[]): AsyncGenerator<(Parcel | null)[]> {
  for (let done = 0; done < keys.length; ) {
    const parcels = await loadParcels(env, keys.slice(done, done + 500));
    done += parcels.length;
    yield parcels;
  }
}

/**
 * The parcels of the first keys, as many as make a megabyte (and at least one), with null for those that are gone.
 */
export async function loadParcels(env: Env, keys: ParcelKey[]): Promise<(Parcel | null)[]> {
  const ofRequest = sql`requests t WHERE t.seq = k.request_seq`;
  const ofOutput = sql`executions t WHERE t.connection_id = k.connection_id AND t.seq = k.payload_seq
    AND t.step = coalesce(k.step, t.step) ORDER BY t.step DESC LIMIT 1`;
  const pick = (column: Sql): Sql =>
    sql`iif(k.payload_seq IS NULL, (SELECT ${column} FROM ${ofRequest}), (SELECT ${column} FROM ${ofOutput}))`;
  const column = (name: string): Sql =>
    raw(`iif(k.payload_seq IS NULL, r.${name}, x.${name}) AS ${name}`);
  const rows = await all<PackablePayload & { position: number; request_id: string | null }>(
    env.DB,
    sql`WITH wanted AS (
        SELECT key AS position, value ->> 0 AS connection_id, value ->> 1 AS request_seq, value ->> 2 AS payload_seq,
          value ->> 3 AS step
        FROM ${each(keys)}
      ), weighed AS MATERIALIZED (SELECT k.*, coalesce(${pick(ROW_WEIGHT)}, 0) AS weight FROM wanted k)
      SELECT k.position, r.id AS request_id, iif(k.payload_seq IS NULL, r.pack, NULL) AS pack,
        ${column("size")}, ${column("object_key")}, ${column("head")}, ${column("body")}
      FROM (SELECT *, sum(weight) OVER (ORDER BY position) - weight AS before FROM weighed) k
      LEFT JOIN requests r ON r.seq = k.request_seq
      LEFT JOIN executions x ON x.connection_id = k.connection_id AND x.seq = k.payload_seq
        AND x.step = (SELECT t.step FROM ${ofOutput})
      WHERE k.before < ${LOAD_BYTES}`,
  );
  const parcels: (Parcel | null)[] = rows.map(() => null);
  // One pack at a time: a destination object needs its other connections for sending.
  for (const { position, request_id, head, body, size, object_key } of await unpack(env, rows, 1)) {
    if (request_id !== null) parcels[position] = { request_id, head, body, size, object_key };
  }
  return parcels;
}
