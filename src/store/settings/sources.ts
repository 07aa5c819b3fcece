// What ingress needs of a source. R2 holds a copy, so that a cold isolate can accept webhooks while
// D1 is down.
import type { Env } from "../../env";
import { all, among, sql } from "../sql";
import { stateValue } from "../state";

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
  /** 1 if one of its connections has an `order` rule. A copy does not say. */
  keeps_order?: number;
  /** Two reads with the same mark saw the same settings. There is none while a change is new. */
  mark?: string | null;
}

export const SOURCE_COLUMNS = sql`id, token, type, config, auth, version, disabled_at, deleted_at`;

/** Every change leaves its row unpublished, until the transaction that sets a new mark. */
const SETTINGS_MARK = sql`iif(EXISTS (SELECT 1 FROM sources WHERE synced_version < version)
    OR EXISTS (SELECT 1 FROM connections WHERE synced_version < version),
  NULL, ${stateValue("settings_mark")})`;

const copyKey = (token: string): string => `sources/${token}`;

/** `instr` saves parsing long rules that cannot have an `order` rule. */
const FOR_INGRESS = sql`SELECT ${SOURCE_COLUMNS}, EXISTS (
    SELECT 1 FROM connections c WHERE c.source_id = sources.id AND c.deleted_at IS NULL
      AND instr(c.rules, '"order"')
      AND EXISTS (SELECT 1 FROM json_each(c.rules) WHERE value ->> 'type' = 'order')
  ) AS keeps_order, ${SETTINGS_MARK} AS mark FROM sources`;

/** By token. */
export async function readSources(
  db: D1Database,
  tokens: string[],
): Promise<Map<string, SourceRow>> {
  const rows = await all<SourceRow>(db, sql`${FOR_INGRESS} WHERE token IN ${among(tokens)}`);
  return new Map(rows.map((row) => [row.token, row]));
}

/** At most about 2 MB: the few sources with long settings are left out. */
export const readManySources = (db: D1Database): Promise<SourceRow[]> =>
  all(
    db,
    sql`${FOR_INGRESS} WHERE deleted_at IS NULL
      AND octet_length(config) + coalesce(octet_length(auth), 0) < 2000 LIMIT 1000`,
  );

export const readSourceCopy = async (env: Env, token: string): Promise<SourceRow | null> =>
  (await (await env.BUCKET.get(copyKey(token)))?.json<SourceRow>()) ?? null;

export async function writeSourceCopy(env: Env, row: SourceRow): Promise<void> {
  await env.BUCKET.put(copyKey(row.token), JSON.stringify(row));
}
