// The tables of History. See chunk.ts. Add WITHOUT ROWID to those whose key is not one integer.
import { sql } from "drizzle-orm";
import {
  index,
  integer,
  primaryKey,
  sqliteTable,
  text,
  uniqueIndex,
} from "drizzle-orm/sqlite-core";
import type { Collection } from "../records/subjects";
import { LONG_SPAN } from "./span";

const archived = sql`object_key IS NOT NULL`;

export const chunks = sqliteTable(
  "chunks",
  {
    id: integer().primaryKey(),
    collection: text().$type<Collection>().notNull(),
    /** A source for requests, else a connection. */
    owner: text().notNull(),
    /** The `seq`s of its first and last record. */
    first_key: integer().notNull(),
    last_key: integer().notNull(),
    /** The earliest and the latest `seq` of anything in it: replays and attempts come later. */
    first_seq: integer().notNull(),
    last_seq: integer().notNull(),
    /** Random, and new with every change. */
    version: integer().notNull(),
    count: integer().notNull(),
    /** Of its records and payloads, uncompressed. */
    bytes: integer().notNull(),
    updated_at: integer().notNull(),
    /** The `seq` of its oldest waiting event. */
    waiting_since: integer(),
    /** The range of its requests' ids. */
    min_id: text(),
    max_id: text(),
    /** The latest time of receipt among its requests that reached the log late. */
    late_at: integer(),
    /** When retention last found records in it that have to stay. */
    reviewed_at: integer(),
    /** Once it is archived: the R2 object of its records. */
    object_key: text(),
    /** For archived requests: its number in the search index, and whether it is there yet. */
    document: integer(),
    indexed: integer(),
    /** A Summary. It stands before the long columns, so that it can be read without them. */
    summary: text().notNull(),
    /** JSON lines, until it is archived. */
    records: text(),
    payloads: text(),
    /** Of archived deliveries: a copy of the lines with a failed event, if they are few. */
    failures: text(),
  },
  // A change of a chunk in D1 touches none of these, and so is billed as one row.
  (table) => [
    uniqueIndex("chunks_key").on(table.collection, table.owner, table.first_key),
    index("chunks_recent").on(table.collection, table.owner).where(sql`object_key IS NULL`),
    index("chunks_first")
      .on(table.collection, table.first_seq, table.last_seq, table.owner)
      .where(archived),
    index("chunks_last")
      .on(table.collection, table.last_seq, table.first_seq, table.owner)
      .where(archived),
    index("chunks_long")
      .on(table.collection, table.last_seq, table.first_seq, table.owner)
      .where(sql`${archived} AND last_seq - first_seq > ${sql.raw(`${LONG_SPAN}`)}`),
    index("chunks_waiting").on(table.owner).where(sql`${archived} AND waiting_since IS NOT NULL`),
    index("chunks_ids").on(table.max_id, table.min_id).where(sql`document IS NOT NULL`),
    index("chunks_document").on(table.indexed, table.document).where(sql`document IS NOT NULL`),
  ],
);

/** See totals.ts. */
export const totals = sqliteTable(
  "totals",
  {
    subject: text().notNull(),
    grain: integer().notNull(),
    owner: text().notNull(),
    bucket: integer().notNull(),
    facet: text().notNull(),
    n: integer().notNull(),
  },
  (t) => [primaryKey({ columns: [t.subject, t.grain, t.owner, t.bucket, t.facet] })],
);

/** Leads from a request to its replays, which lie later in the log. */
export const requestReplays = sqliteTable(
  "request_replays",
  {
    source_id: text().notNull(),
    origin_seq: integer().notNull(),
    id: text().notNull(),
    seq: integer().notNull(),
    parent_id: text().notNull(),
  },
  (table) => [primaryKey({ columns: [table.source_id, table.origin_seq, table.id] })],
);

/** See pending-deletes.ts. */
export const pendingDeletes = sqliteTable("pending_deletes", {
  key: text().primaryKey(),
  due_at: integer().notNull(),
  document: integer(),
});
