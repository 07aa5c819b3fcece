import { z } from "zod";

export const SPOOL_PREFIX = "spool/";
/** With the spool, all of R2 but the cache of sources, which is rebuilt. */
export const PAYLOAD_PREFIXES = ["bodies/", "packs/", "exports/"] as const;
const OBJECT_PREFIXES = [SPOOL_PREFIX, ...PAYLOAD_PREFIXES];

/**
 * In the order of reading. A live instance changes meanwhile, so whatever says "done up to here" or refers to another
 * record is read before what it speaks of. `counts` is derived and left out.
 */
export const BACKUP_TABLES = [
  "state",
  "litter",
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
  "bulk_slices",
  "erasures",
  "idempotency_keys",
  "events",
  "attempts",
  "executions",
  "requests",
  "packs",
  "sources",
] as const;
export type BackupTable = (typeof BACKUP_TABLES)[number];
export const backupTable = z.enum(BACKUP_TABLES);

export const SLICE_ROWS = 500;

const cell = z.union([z.string(), z.number(), z.null()]);
const row = z.record(z.string(), cell);
export type Cell = z.output<typeof cell>;
export type Row = z.output<typeof row>;

export const instanceSchema = z.object({
  version: z.string(),
  migrations: z.array(z.string()),
});
export type Instance = z.output<typeof instanceSchema>;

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
export const sliceInput = z.object({ rows: z.array(row).max(SLICE_ROWS) });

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
export type ObjectList = z.output<typeof objectListSchema>;
export const objectQuery = z.object({ key: objectKey });
export const objectRecord = objectQuery.extend({ sha256 });
export type ObjectRecord = z.output<typeof objectRecord>;

/** What an instance must know of a backup to accept it. */
export const restoreInput = instanceSchema.extend({ key_ids: z.array(z.string()) });
export type RestoreInput = z.output<typeof restoreInput>;

export const pausedSchema = z.object({ paused_connections: z.number() });
export type Paused = z.output<typeof pausedSchema>;

export const BACKUP_FORMAT = 1;
export const BACKUP_PARTS = [...BACKUP_TABLES, "spool", "objects"] as const;
export type BackupPart = (typeof BACKUP_PARTS)[number];

const partSummary = z.object({ count: z.number(), sha256 });
export type PartSummary = z.output<typeof partSummary>;

export const manifestSchema = restoreInput.extend({
  format: z.literal(
    BACKUP_FORMAT,
    `must be ${BACKUP_FORMAT}; a newer fasthook may have written it`,
  ),
  id: z.uuid(),
  started_at: z.iso.datetime(),
  /** An older version has fewer tables. */
  parts: z.partialRecord(z.enum(BACKUP_PARTS), partSummary),
});
export type Manifest = z.output<typeof manifestSchema>;
