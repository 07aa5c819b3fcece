import { createHash, randomBytes } from "node:crypto";
import type { Actor } from "../../model/schemas/audit";
import { isoTime, isoTimeOrNull } from "../../model/schemas/common";
import type { ApiKey, CreatedApiKey } from "../../model/schemas/keys";
import { newId } from "../../model/syntax/ids";
import type { apiKeys } from "../schema";
import { all, run, type Sql, sql } from "../sql";
import { insertInto } from "./statements";
import { commit } from "./write";

type KeyRow = typeof apiKeys.$inferSelect;

const KEY_SHAPE = /^fhp_[0-9a-f]{64}$/;
/** `last_used_at` may lag by this much, so that a busy key does not write on every call. */
const LAST_USE_STEP_MS = 60_000;

/** A key has 256 random bits, so a plain hash cannot be searched. */
const hashOf = (key: string): string => createHash("sha256").update(key).digest("hex");

const modelOf = ({ hash: _, ...row }: KeyRow): ApiKey => ({
  ...row,
  created_at: isoTime(row.created_at),
  expires_at: isoTimeOrNull(row.expires_at),
  last_used_at: isoTimeOrNull(row.last_used_at),
});

async function select(db: D1Database, where: Sql): Promise<ApiKey[]> {
  const rows = await all<KeyRow>(
    db,
    sql`SELECT * FROM api_keys WHERE ${where} ORDER BY created_at DESC, rowid DESC`,
  );
  return rows.map((row) =>
    modelOf({
      ...row,
      scopes: JSON.parse(`${row.scopes}`),
      destination_ids: JSON.parse(`${row.destination_ids}`),
    }),
  );
}

export const listApiKeys = (db: D1Database): Promise<ApiKey[]> => select(db, sql`1`);

export const apiKeyWithId = async (db: D1Database, id: string): Promise<ApiKey | undefined> =>
  (await select(db, sql`id = ${id}`))[0];

export const apiKeyWithText = async (db: D1Database, key: string): Promise<ApiKey | undefined> =>
  KEY_SHAPE.test(key) ? (await select(db, sql`hash = ${hashOf(key)}`))[0] : undefined;

export async function noteKeyUse(db: D1Database, { id, last_used_at }: ApiKey): Promise<void> {
  const now = Date.now();
  const stale = now - LAST_USE_STEP_MS;
  if (last_used_at && Date.parse(last_used_at) > stale) return;
  await run(
    db,
    sql`UPDATE api_keys SET last_used_at = ${now}
      WHERE id = ${id} AND ifnull(last_used_at, 0) <= ${stale}`,
  );
}

export async function createApiKey(
  db: D1Database,
  actor: Actor,
  fields: Pick<KeyRow, "name" | "scopes" | "expires_at" | "destination_ids">,
): Promise<CreatedApiKey> {
  const key = `fhp_${randomBytes(32).toString("hex")}`;
  const row = {
    id: newId("key"),
    ...fields,
    hash: hashOf(key),
    prefix: key.slice(0, 12),
    created_at: Date.now(),
    last_used_at: null,
  };
  const after = modelOf(row);
  const entry = { actor, action: "api_key.created", resource_id: row.id, after } as const;
  await commit(db, [insertInto("api_keys", row)], [entry]);
  return { ...after, api_key: key };
}

/** False if there is no such key. */
export async function deleteApiKey(db: D1Database, actor: Actor, id: string): Promise<boolean> {
  const before = await apiKeyWithId(db, id);
  const entry = { actor, action: "api_key.deleted", resource_id: id, before } as const;
  return commit(db, [sql`DELETE FROM api_keys WHERE id = ${id}`], [entry]);
}
