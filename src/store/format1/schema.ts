// The tables in which release 0.1.0 kept its records. They are empty once convert.ts is done.
import { sql } from "drizzle-orm";
import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

const payload = () => ({
  size: integer().notNull(),
  object_key: text(),
  head: text(),
  body: text(),
});

const isReplay = sql`origin_seq IS NOT NULL`;

export const format1Requests = sqliteTable(
  "format1_requests",
  {
    seq: integer().primaryKey(),
    id: text().notNull().unique(),
    source_id: text().notNull(),
    facet: text().notNull(),
    ingested_at: integer().notNull(),
    origin_seq: integer(),
    operation_id: text(),
    detail: text(),
    pack: text(),
    ...payload(),
  },
  (table) => [index("requests_origin").on(table.origin_seq).where(isReplay)],
);

export const format1Events = sqliteTable(
  "format1_events",
  {
    connection_id: text().notNull(),
    seq: integer().notNull(),
    facet: text().notNull(),
    request_seq: integer().notNull(),
    attempts: text().notNull(),
    stamp: integer().notNull(),
    next_attempt_at: integer(),
    failure_message: text(),
    duplicate_of_seq: integer(),
    payload_seq: integer(),
    origin_seq: integer(),
    parent_seq: integer(),
    operation_id: text(),
  },
  (table) => [
    primaryKey({ columns: [table.connection_id, table.seq] }),
    index("events_origin").on(table.connection_id, table.origin_seq).where(isReplay),
  ],
);

export const format1Attempts = sqliteTable(
  "format1_attempts",
  {
    connection_id: text().notNull(),
    facet: text().notNull(),
    seq: integer().notNull(),
    event_seq: integer().notNull(),
    number: integer().notNull(),
    latency: integer().notNull(),
    slot: integer().notNull(),
    response_status: integer(),
    error_code: text(),
    method: text().notNull(),
    url: text().notNull(),
    body: text(),
  },
  (table) => [primaryKey({ columns: [table.connection_id, table.facet, table.seq] })],
);

export const format1Executions = sqliteTable(
  "format1_executions",
  {
    connection_id: text().notNull(),
    seq: integer().notNull(),
    step: integer().notNull(),
    transformation_id: text().notNull(),
    request_seq: integer().notNull(),
    error: text(),
    logs: text().notNull(),
    ...payload(),
  },
  (table) => [primaryKey({ columns: [table.connection_id, table.seq, table.step] })],
);

export const format1Litter = sqliteTable("format1_litter", { place: text().primaryKey() });
