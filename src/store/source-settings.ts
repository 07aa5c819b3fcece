// What ingress needs of a source. R2 holds a copy, so that a cold isolate can accept webhooks while D1 is down.
import type { Env } from "../env";
import { first, sql } from "./sql";

export interface SourceRow {
  id: string;
  token: string;
  /** Missing from a copy in R2 that an earlier version wrote. */
  type?: string;
  /** A SourceConfig. */
  config: string;
  /** A sealed SourceAuth. */
  auth: string | null;
  version: number;
  disabled_at: number | null;
  deleted_at: number | null;
}

export const SOURCE_COLUMNS = sql`id, token, type, config, auth, version, disabled_at, deleted_at`;

const copyKey = (token: string): string => `sources/${token}`;

export const readSource = (db: D1Database, token: string): Promise<SourceRow | null> =>
  first<SourceRow>(db, sql`SELECT ${SOURCE_COLUMNS} FROM sources WHERE token = ${token}`);

export const readSourceCopy = async (env: Env, token: string): Promise<SourceRow | null> =>
  (await (await env.BUCKET.get(copyKey(token)))?.json<SourceRow>()) ?? null;

export async function writeSourceCopy(env: Env, row: SourceRow): Promise<void> {
  await env.BUCKET.put(copyKey(row.token), JSON.stringify(row));
}
