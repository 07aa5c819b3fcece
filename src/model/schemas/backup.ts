import { z } from "zod";

export const SPOOL_PREFIX = "spool/";
export const BODY_PREFIX = "bodies/";
/** Backups of format 1 have the last two. */
const OBJECT_PREFIXES = [SPOOL_PREFIX, BODY_PREFIX, "packs/", "exports/"];

/** History's collections, read as rows of `{owner, seq, record, payload}`. */
export const RECORD_TABLES = {
  delivery_records: "deliveries",
  execution_records: "executions",
  request_records: "requests",
} as const;
export type RecordTable = keyof typeof RECORD_TABLES;

export const isRecordTable = (table: string): table is RecordTable => table in RECORD_TABLES;

/**
 * In the order of reading. A live instance changes meanwhile, so whatever says "done up to here"
 * or refers to another record is read before what it speaks of.
 */
export const BACKUP_TABLES = [
  "state",
  "connections",
  "transformations",
  "destinations",
  "listeners",
  "api_keys",
  "members",
  "audit",
  "alerts",
  "failures",
  "nonces",
  "rejection_budgets",
  "bulk_operations",
  "idempotency_keys",
  "delivery_records",
  "execution_records",
  "request_records",
  "sources",
] as const;

/** What a backup of format 1 has in place of the record tables. */
export const FORMAT1_TABLES = ["requests", "events", "attempts", "executions", "litter"] as const;
/** It has these too, and a restore has no use for them. */
const UNUSED_PARTS = ["packs", "bulk_slices"] as const;

export const backupTable = z.enum(BACKUP_TABLES);
export const restoredTable = z.enum([...BACKUP_TABLES, ...FORMAT1_TABLES]);
export type BackupTable = z.output<typeof restoredTable>;

export const BACKUP_FORMAT = 2;

const cell = z.union([z.string(), z.number(), z.null()]);
const row = z.record(z.string(), cell);
export type Cell = z.output<typeof cell>;
export type Row = z.output<typeof row>;

export const instanceSchema = z.object({
  version: z.string(),
  migrations: z.array(z.string()),
});
export const backupStartSchema = instanceSchema.extend({ format: z.number() });

export const sliceQuery = z.object({
  after: z.string().optional().describe("The `next` of the previous slice"),
});
export const sliceSchema = z.object({
  rows: z.array(row),
  key_ids: z
    .array(z.string())
    .describe("Of the encryption keys that the rows' secrets are sealed with"),
  next: z.string().nullable(),
});
export type Slice = z.output<typeof sliceSchema>;
export const sliceInput = z.object({ rows: z.array(row) });

/** A restore adds `source_id`, since connections are loaded after their records. */
export const recordRowsSchema = z.array(
  z.strictObject({
    owner: z.string(),
    source_id: z.string(),
    seq: z.int(),
    record: z.string(),
    payload: z.string().nullable(),
  }),
);

const objectKey = z
  .string()
  .max(1024)
  .refine(
    (key) => OBJECT_PREFIXES.some((prefix) => key.startsWith(prefix)),
    `must start with one of ${OBJECT_PREFIXES.join(", ")}`,
  );
const sha256 = z.string().regex(/^[0-9a-f]{64}$/, "must be a SHA-256 in hex");

export const objectListQuery = z.object({ prefix: objectKey, cursor: z.string().optional() });
export const objectListSchema = z.object({
  keys: z.array(z.string()),
  next: z.string().nullable(),
});
export const objectQuery = z.object({ key: objectKey });
export const objectRecord = objectQuery.extend({ sha256 });
export type ObjectRecord = z.output<typeof objectRecord>;

/** What an instance must know of a backup to accept it. */
export const restoreInput = instanceSchema.extend({ key_ids: z.array(z.string()) });
export type RestoreInput = z.output<typeof restoreInput>;

export const pausedSchema = z.object({ paused_connections: z.number() });
export type Paused = z.output<typeof pausedSchema>;

export const RESTORED_PARTS = [...restoredTable.options, "spool", "objects"] as const;
export const BACKUP_PARTS = [...RESTORED_PARTS, ...UNUSED_PARTS] as const;
export type BackupPart = (typeof BACKUP_PARTS)[number];

const partSummary = z.object({ count: z.number(), sha256 });
export type PartSummary = z.output<typeof partSummary>;

export const manifestSchema = restoreInput.extend({
  format: z.literal([1, BACKUP_FORMAT], "is unknown; a newer fasthook may have written it"),
  id: z.uuid(),
  started_at: z.iso.datetime(),
  /** An older version has fewer tables. */
  parts: z.partialRecord(z.enum(BACKUP_PARTS), partSummary),
});
export type Manifest = z.output<typeof manifestSchema>;
