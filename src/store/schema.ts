// Tables with a composite primary key are WITHOUT ROWID, which saves a written row per insert.
// drizzle-kit cannot express that, so add the two words to a generated CREATE TABLE. Times are
// milliseconds; a `seq` is microseconds.
import { sql } from "drizzle-orm";
import {
  index,
  integer,
  primaryKey,
  sqliteTable,
  text,
  uniqueIndex,
} from "drizzle-orm/sqlite-core";
import type { AlertType } from "../model/schemas/alerts";
import type { Scope } from "../model/schemas/keys";
import type { BulkStatus, BulkType } from "../model/schemas/recovery";
import type { DestinationConfig, DestinationType, SourceConfig } from "../model/settings";

export * from "./chunks/schema";
export * from "./format1/schema";

const named = () => ({
  id: text().primaryKey(),
  name: text().notNull(),
  description: text(),
  created_at: integer().notNull(),
  updated_at: integer().notNull(),
  /** Goes up whenever copies must be read again, as when a record that this one uses changes. */
  version: integer().notNull().default(1),
  /** Goes up only when this record is edited. The API shows it as `version`. */
  edit_version: integer().notNull().default(1),
});

/**
 * Records that something outside D1 holds a copy of, and that history refers to after their
 * deletion.
 */
const published = () => ({
  ...named(),
  synced_version: integer().notNull().default(0),
  disabled_at: integer(),
  deleted_at: integer(),
});

const notDeleted = sql`deleted_at IS NULL`;
const unpublished = sql`synced_version < version`;

export const sources = sqliteTable(
  "sources",
  {
    ...published(),
    type: text().notNull(),
    /** The unguessable part of its URL. */
    token: text().notNull().unique(),
    config: text({ mode: "json" }).$type<SourceConfig>().notNull(),
    /** A sealed SourceAuth. */
    auth: text(),
  },
  (table) => [
    uniqueIndex("sources_name").on(table.name).where(notDeleted),
    index("sources_unpublished").on(table.id).where(unpublished),
  ],
);

export const destinations = sqliteTable(
  "destinations",
  {
    ...published(),
    type: text().$type<DestinationType>().notNull(),
    config: text({ mode: "json" }).$type<DestinationConfig>().notNull(),
    /** A sealed DestinationAuth. */
    auth: text(),
    paused_at: integer(),
    /** The pause ends by itself at this time. */
    paused_until: integer(),
  },
  (table) => [
    uniqueIndex("destinations_name").on(table.name).where(notDeleted),
    index("destinations_unpublished").on(table.id).where(unpublished),
  ],
);

export const connections = sqliteTable(
  "connections",
  {
    ...published(),
    source_id: text().notNull(),
    destination_id: text().notNull(),
    /** Written with stringifyJson, which keeps long integers. */
    rules: text().notNull(),
    paused_at: integer(),
    /**
     * The log's head at the latest change of rules, disabled_at or deleted_at, which applies beyond
     * it.
     */
    changed_seq: integer().notNull(),
    /** Every request up to here has its event in D1. Starts at the log's head. */
    routed_seq: integer().notNull(),
    /** Every event replay up to here has reached the destination object. */
    replayed_seq: integer().notNull().default(0),
    /** The `seq` of its latest event replay. */
    replay_head: integer().notNull().default(0),
  },
  (table) => [
    uniqueIndex("connections_name").on(table.source_id, table.name).where(notDeleted),
    index("connections_unpublished").on(table.id).where(unpublished),
    index("connections_source").on(table.source_id),
    index("connections_destination").on(table.destination_id),
  ],
);

export const transformations = sqliteTable(
  "transformations",
  {
    ...named(),
    code: text().notNull(),
    /** A sealed map of names to text. */
    env: text(),
  },
  (table) => [uniqueIndex("transformations_name").on(table.name)],
);

export const apiKeys = sqliteTable("api_keys", {
  id: text().primaryKey(),
  name: text().notNull(),
  hash: text().notNull().unique(),
  /** The key's first characters, to tell keys apart. */
  prefix: text().notNull(),
  scopes: text({ mode: "json" }).$type<Scope[]>().notNull(),
  created_at: integer().notNull(),
  expires_at: integer(),
  /** Null for every destination. */
  destination_ids: text({ mode: "json" }).$type<string[]>(),
  last_used_at: integer(),
});

/**
 * Routes that `fasthook listen` and `doctor` make, and that are deleted unless they are renewed.
 */
export const listeners = sqliteTable("listeners", {
  destination_id: text().primaryKey(),
  connection_id: text().notNull(),
  source_id: text().notNull(),
  /** Whether the source was made for it, and goes with it. */
  owns_source: integer({ mode: "boolean" }).notNull(),
  /** A key's id or a member's email; null for the admin key. */
  owner: text(),
  expires_at: integer().notNull(),
});

/** People who sign in through Cloudflare Access. */
export const members = sqliteTable("members", {
  /** In lower case. */
  email: text().primaryKey(),
  scopes: text({ mode: "json" }).$type<string[]>().notNull(),
  created_at: integer().notNull(),
  updated_at: integer().notNull(),
});

/** Who changed what. */
export const audit = sqliteTable(
  "audit",
  {
    id: text().primaryKey(),
    created_at: integer().notNull(),
    actor_type: text().notNull(),
    actor_id: text(),
    actor_name: text().notNull(),
    action: text().notNull(),
    resource_id: text(),
    /** JSON, written with stringifyJson. */
    before: text(),
    after: text(),
    /** False until its action has been carried out. */
    confirmed: integer({ mode: "boolean" }).notNull().default(true),
  },
  (table) => [
    index("audit_created").on(table.created_at),
    index("audit_resource").on(table.resource_id, table.created_at),
    index("audit_action").on(table.action, table.created_at),
    index("audit_unconfirmed").on(table.created_at).where(sql`NOT confirmed`),
  ],
);

/** Single values: see state.ts. */
export const state = sqliteTable("state", { key: text().primaryKey(), value: text().notNull() });

/** Events that failed for good, by when they failed, for as long as alerts look back. */
export const failures = sqliteTable(
  "failures",
  {
    second: integer().notNull(),
    connection_id: text().notNull(),
    error_code: text().notNull(),
    n: integer().notNull(),
  },
  (table) => [primaryKey({ columns: [table.second, table.connection_id, table.error_code] })],
);

export const rejectionBudgets = sqliteTable("rejection_budgets", {
  source_id: text().primaryKey(),
  day: integer().notNull(),
  bytes: integer().notNull(),
  /** Rejected requests of that day that were counted and not stored. */
  dropped: integer().notNull(),
  dropped_at: integer(),
});

/** For signatures that cover a token and not the body: the body that each token came with. */
export const nonces = sqliteTable(
  "nonces",
  {
    source_id: text().notNull(),
    nonce: text().notNull(),
    body_hash: text().notNull(),
    seen_at: integer().notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.source_id, table.nonce] }),
    index("nonces_seen").on(table.seen_at),
  ],
);

export const bulkOperations = sqliteTable(
  "bulk_operations",
  {
    id: text().primaryKey(),
    type: text().$type<BulkType>().notNull(),
    status: text().$type<BulkStatus>().notNull(),
    /** With relative times resolved. */
    filter: text().notNull(),
    /** Where planning goes on. */
    plan_cursor: text(),
    planned_slices: integer().notNull().default(0),
    done_slices: integer().notNull().default(0),
    total_count: integer().notNull().default(0),
    done_count: integer().notNull().default(0),
    failed_count: integer().notNull().default(0),
    failure_message: text(),
    /** The first items that failed, as a JSON array of `{id, message}`. */
    failed_items: text().notNull().default("[]"),
    /** Goes up when upkeep finds the operation at a standstill, and down with each step. */
    stalls: integer().notNull().default(0),
    /** Why the latest step broke off; null once one has succeeded. */
    last_error: text(),
    new_delivery_id: integer().notNull().default(0),
    created_at: integer().notNull(),
    started_at: integer(),
    advanced_at: integer().notNull(),
    finished_at: integer(),
  },
  (table) => [
    index("bulk_operations_created").on(table.created_at),
    index("bulk_operations_finished").on(table.finished_at),
  ],
);

/** What an operation covers, a few hundred keys to a row. */
export const bulkSlices = sqliteTable(
  "bulk_slices",
  { operation_id: text().notNull(), number: integer().notNull(), items: text().notNull() },
  (table) => [primaryKey({ columns: [table.operation_id, table.number] })],
);

/** Original requests whose erasure has begun. Nothing may replay them any more. */
export const erasures = sqliteTable(
  "erasures",
  {
    source_id: text().notNull(),
    request_seq: integer().notNull(),
    created_at: integer().notNull(),
    /** Once it has left the log, which from then on takes no copy of it. */
    request_id: text(),
  },
  (table) => [
    primaryKey({ columns: [table.source_id, table.request_seq] }),
    index("erasures_request").on(table.request_id).where(sql`request_id IS NOT NULL`),
  ],
);

/** Calls that came with an Idempotency-Key, and what each made. */
export const idempotencyKeys = sqliteTable("idempotency_keys", {
  /** A hash of the caller and the key. */
  id: text().primaryKey(),
  /** A hash of the key and the call. */
  fingerprint: text().notNull(),
  /** JSON, from which the answer is made. */
  result: text().notNull(),
  created_at: integer().notNull(),
});

export const alerts = sqliteTable(
  "alerts",
  {
    id: text().primaryKey(),
    type: text().$type<AlertType>().notNull(),
    /** The id of what it is about; empty for the instance. */
    subject: text().notNull(),
    message: text().notNull(),
    source_id: text(),
    connection_id: text(),
    destination_id: text(),
    count: integer().notNull(),
    opened_at: integer().notNull(),
    resolved_at: integer(),
    /** Whether its latest change of status is in the log. */
    announced: integer({ mode: "boolean" }).notNull().default(false),
  },
  (table) => [
    uniqueIndex("alerts_open").on(table.type, table.subject).where(sql`resolved_at IS NULL`),
    index("alerts_unannounced").on(table.opened_at).where(sql`announced = 0`),
    index("alerts_opened").on(table.opened_at),
  ],
);
