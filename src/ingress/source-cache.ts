// Each isolate keeps the sources that it has seen, for a few seconds. Reading one of them again
// renews all, if no setting has changed meanwhile. While D1 is down, it goes by the last that it
// knows, or by the copy in R2.
import type { Env } from "../env";
import { logError } from "../log";
import type { SourceConfig } from "../model/settings";
import type { SourceAuth } from "../model/source-auth";
import { Batcher } from "../runtime/batcher";
import { within } from "../runtime/waiting";
import { unsealOrNull } from "../store/sealing";
import {
  readManySources,
  readSourceCopy,
  readSources,
  type SourceRow,
} from "../store/settings/sources";

export interface Source {
  id: string;
  /** Missing in a copy from release 0.1.0. */
  type?: string;
  version: number;
  disabled: boolean;
  config: SourceConfig;
  auth: SourceAuth | null;
  /** Whether one of its connections has an `order` rule, or may have. */
  keepsOrder: boolean;
}

const REFRESH_AFTER_MS = 2500;
const EXPIRE_AFTER_MS = 4500;
const READ_TIMEOUT_MS = 1000;
const MAX_TOKEN_LENGTH = 100;
/** After a token that D1 does not know, new tokens wait this long and share one query. */
const MISS_INTERVAL_MS = 250;
const MAX_MISSES_KEPT = 1000;
/** An isolate that has met this many sources reads the others ahead. */
const MANY_SOURCES = 8;

interface Cached {
  row: SourceRow;
  /** Unsealed when it is first used. */
  source?: Source;
  readAt: number;
  refreshing: boolean;
}

const cache = new Map<string, Cached>();
/** When each token was found to have no source. */
const misses = new Map<string, number>();
let missedAt = 0;
/** Keeps a read that began before a change from being cached after it. */
let changes = 0;
/** The mark under which the sources were last read ahead. */
let readAheadAt: string | undefined;
/** The settings' mark at the latest read from D1. */
let latest: { mark?: string | null; readAt: number } = { readAt: 0 };

const lookUps = new Batcher<{ token: string; row?: SourceRow }>({
  maxBytes: Number.POSITIVE_INFINITY,
  notBefore: () => missedAt + MISS_INTERVAL_MS,
});

export function forgetSources(): void {
  changes++;
  latest = { readAt: 0 };
  misses.clear();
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
    keepsOrder: row.keeps_order !== 0,
  };
}

/** Null only if the source is known not to exist. Throws when nothing can say. */
export function findSource(
  env: Env,
  ctx: ExecutionContext,
  token: string,
): Source | null | Promise<Source | null> {
  const [cached, now] = [cache.get(token), Date.now()];
  if (!cached) {
    const isMiss = now - (misses.get(token) ?? 0) < EXPIRE_AFTER_MS;
    return isMiss || token.length > MAX_TOKEN_LENGTH ? null : load(env, ctx, token);
  }
  if (cached.row.mark && cached.row.mark === latest.mark)
    cached.readAt = Math.max(cached.readAt, latest.readAt);
  if (now - cached.readAt > EXPIRE_AFTER_MS) return load(env, ctx, token);
  if (now - cached.readAt > REFRESH_AFTER_MS && !cached.refreshing) {
    cached.refreshing = true;
    ctx.waitUntil(
      load(env, ctx, token).catch((error) =>
        logError("source.refresh_failed", error, { source_id: cached.row.id }),
      ),
    );
  }
  cached.source ??= sourceOf(env, cached.row);
  return cached.source;
}

async function readAhead(env: Env): Promise<void> {
  const [readAt, changesBefore] = [Date.now(), changes];
  const rows = await readManySources(env.DB);
  if (changes !== changesBefore) return;
  for (const row of rows) {
    if (readAt > (cache.get(row.token)?.readAt ?? 0))
      cache.set(row.token, { row, readAt, refreshing: false });
  }
}

async function load(env: Env, ctx: ExecutionContext, token: string): Promise<Source | null> {
  const [readAt, changesBefore] = [Date.now(), changes];
  const row = await read(env, ctx, token).catch((error) => lastKnown(env, token, error));
  const isCurrent = changes === changesBefore;
  if (!row || row.deleted_at !== null) {
    cache.delete(token);
    missedAt = Date.now();
    if (misses.size >= MAX_MISSES_KEPT) misses.clear();
    if (isCurrent) misses.set(token, readAt);
    return null;
  }
  const source = sourceOf(env, row);
  if (isCurrent) cache.set(token, { row, source, readAt, refreshing: false });
  if (isCurrent && row.mark && readAt >= latest.readAt) latest = { mark: row.mark, readAt };
  if (row.mark && row.mark !== readAheadAt && cache.size >= MANY_SOURCES) {
    readAheadAt = row.mark;
    ctx.waitUntil(readAhead(env).catch((error) => logError("source.read_ahead_failed", error)));
  }
  return source;
}

async function read(
  env: Env,
  ctx: ExecutionContext,
  token: string,
): Promise<SourceRow | undefined> {
  const own: { token: string; row?: SourceRow } = { token };
  const fill = async (wanted: (typeof own)[]): Promise<void> => {
    const tokens = wanted.map((lookUp) => lookUp.token);
    const rows = await within(READ_TIMEOUT_MS, readSources(env.DB, tokens));
    for (const lookUp of wanted) lookUp.row = rows.get(lookUp.token);
  };
  await (cache.has(token) ? fill([own]) : lookUps.submit(ctx, own, 0, fill));
  return own.row;
}

async function lastKnown(env: Env, token: string, failure: unknown): Promise<SourceRow> {
  const copy = await within(READ_TIMEOUT_MS, readSourceCopy(env, token)).catch(() => null);
  const stale = cache.get(token)?.row;
  const newest = copy && copy.version >= (stale?.version ?? 0) ? copy : stale;
  if (!newest) throw failure;
  return { ...newest, keeps_order: stale?.keeps_order, mark: null };
}
