import { createHash, randomBytes } from "node:crypto";
import { desc, eq, type SQL, sql } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { isoTime } from "../../model/common";
import { newId } from "../../model/ids";
import type { ApiKey, CreatedApiKey, Scope } from "../../model/keys";
import { apiKeys } from "../schema";

const KEY_SHAPE = /^fhp_[0-9a-f]{64}$/;

/** A key has 256 random bits, so a plain hash cannot be searched. */
const hashOf = (key: string): string => createHash("sha256").update(key).digest("hex");

const modelOf = ({
  id,
  name,
  prefix,
  scopes,
  created_at,
}: typeof apiKeys.$inferSelect): ApiKey => ({
  id,
  name,
  prefix,
  scopes: scopes as Scope[],
  created_at: isoTime(created_at),
});

export async function listApiKeys(db: D1Database, where?: SQL): Promise<ApiKey[]> {
  const rows = await drizzle(db)
    .select()
    .from(apiKeys)
    .where(where)
    .orderBy(desc(apiKeys.created_at), desc(sql`rowid`));
  return rows.map(modelOf);
}

export const apiKeyWithId = async (db: D1Database, id: string): Promise<ApiKey | undefined> =>
  (await listApiKeys(db, eq(apiKeys.id, id)))[0];

export const apiKeyWithText = async (db: D1Database, key: string): Promise<ApiKey | undefined> =>
  KEY_SHAPE.test(key) ? (await listApiKeys(db, eq(apiKeys.hash, hashOf(key))))[0] : undefined;

export async function createApiKey(
  db: D1Database,
  name: string,
  scopes: Scope[],
): Promise<CreatedApiKey> {
  const key = `fhp_${randomBytes(32).toString("hex")}`;
  const row = {
    id: newId("key"),
    name,
    hash: hashOf(key),
    prefix: key.slice(0, 12),
    scopes: [...new Set(scopes)],
    created_at: Date.now(),
    expires_at: null,
    destination_ids: null,
    last_used_at: null,
  };
  await drizzle(db).insert(apiKeys).values(row);
  return { ...modelOf(row), api_key: key };
}

/** False if there is no such key. */
export async function deleteApiKey(db: D1Database, id: string): Promise<boolean> {
  return (await drizzle(db).delete(apiKeys).where(eq(apiKeys.id, id))).meta.changes > 0;
}
