import type { Env } from "../env";
import { logError } from "../log";
import type { SourceConfig } from "../model/settings";
import type { SourceAuth } from "../model/source-auth";
import { within } from "../runtime/waiting";
import { unsealOrNull } from "../store/sealing";
import { readSource, readSourceCopy, type SourceRow } from "../store/source-settings";

export interface Source {
  id: string;
  type?: string;
  version: number;
  disabled: boolean;
  config: SourceConfig;
  auth: SourceAuth | null;
}

const REFRESH_AFTER_MS = 2500;
const EXPIRE_AFTER_MS = 4500;
const READ_TIMEOUT_MS = 1000;

const cache = new Map<
  string,
  { row: SourceRow; source: Source; readAt: number; refreshing: boolean }
>();
/** Keeps a read that began before a change from being cached after it. */
let changes = 0;

export function forgetSources(): void {
  changes++;
  for (const cached of cache.values()) cached.readAt = 0;
}

export function sourceOf(env: Env, row: SourceRow): Source {
  const { id, type, version } = row;
  return {
    id,
    type,
    version,
    disabled: row.disabled_at !== null,
    config: JSON.parse(row.config),
    auth: unsealOrNull(env, row.auth),
  };
}

/** Null only if the source is known not to exist. Throws when nothing can say. */
export function findSource(
  env: Env,
  ctx: ExecutionContext,
  token: string,
): Source | Promise<Source | null> {
  const cached = cache.get(token);
  const age = Date.now() - (cached?.readAt ?? 0);
  if (!cached || age > EXPIRE_AFTER_MS) return load(env, token);
  if (age > REFRESH_AFTER_MS && !cached.refreshing) {
    cached.refreshing = true;
    ctx.waitUntil(
      load(env, token).catch((error) =>
        logError("source.refresh_failed", error, { source_id: cached.row.id }),
      ),
    );
  }
  return cached.source;
}

async function load(env: Env, token: string): Promise<Source | null> {
  const [readAt, changesBefore] = [Date.now(), changes];
  const row = await within(READ_TIMEOUT_MS, readSource(env.DB, token)).catch((error) =>
    lastKnown(env, token, error),
  );
  if (!row || row.deleted_at !== null) {
    cache.delete(token);
    return null;
  }
  const source = sourceOf(env, row);
  if (changes === changesBefore) cache.set(token, { row, source, readAt, refreshing: false });
  return source;
}

async function lastKnown(env: Env, token: string, failure: unknown): Promise<SourceRow> {
  const copy = await within(READ_TIMEOUT_MS, readSourceCopy(env, token)).catch(() => null);
  const stale = cache.get(token)?.row;
  const newest = copy && copy.version >= (stale?.version ?? 0) ? copy : stale;
  if (!newest) throw failure;
  return newest;
}
