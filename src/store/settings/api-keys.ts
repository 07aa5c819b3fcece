import { createHash, randomBytes } from "node:crypto";
import { isoTime } from "../../model/common";
import { newId } from "../../model/ids";
import type { ApiKey, CreatedApiKey, Scope } from "../../model/keys";
import type { apiKeys } from "../schema";
import { all, type Sql, sql } from "../sql";
import { commit, insertInto } from "./write";

type KeyRow = typeof apiKeys.$inferSelect;

const KEY_SHAPE = /^fhp_[0-9a-f]{64}$/;

/** A key has 256 random bits, so a plain hash cannot be searched. */
const hashOf = (key: string): string => createHash("sha256").update(key).digest("hex");

const modelOf = ({ id, name, prefix, scopes, created_at }: KeyRow): ApiKey => ({
  id,
  name,
  prefix,
  scopes,
  created_at: isoTime(created_at),
});

async function select(db: D1Database, where: Sql): Promise<ApiKey[]> {
  const rows = await all<KeyRow>(
    db,
    sql`SELECT * FROM api_keys WHERE ${where} ORDER BY created_at DESC, rowid DESC`,
  );
  return rows.map((row) => modelOf({ ...row, scopes: JSON.parse(`${row.scopes}`) }));
}

export const listApiKeys = (db: D1Database): Promise<ApiKey[]> => select(db, sql`1`);

export const apiKeyWithId = async (db: D1Database, id: string): Promise<ApiKey | undefined> =>
  (await select(db, sql`id = ${id}`))[0];

export const apiKeyWithText = async (db: D1Database, key: string): Promise<ApiKey | undefined> =>
  KEY_SHAPE.test(key) ? (await select(db, sql`hash = ${hashOf(key)}`))[0] : undefined;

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
  await commit(db, [insertInto("api_keys", row)]);
  return { ...modelOf(row), api_key: key };
}

/** False if there is no such key. */
export const deleteApiKey = (db: D1Database, id: string): Promise<boolean> =>
  commit(db, [sql`DELETE FROM api_keys WHERE id = ${id}`]);
