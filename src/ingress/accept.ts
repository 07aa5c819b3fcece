import type { Env } from "../env";
import { logError } from "../log";
import { Batcher } from "../runtime/batcher";
import { pollUntil, within } from "../runtime/waiting";
import { APPEND_BYTES, append, type Entry } from "../store/log";
import { weightOf } from "../store/payloads";
import { isFull, spool } from "../store/spool";
import { drainSpool } from "./drain";
import { wakeReaders } from "./wake";

const APPEND_TIMEOUT_MS = 2000;
const DRAIN_PATIENCE_MS = 1000;
const DRAIN_STEPS = 20;
const DRAIN_ABANDONED_MS = 30_000;
const DRAIN_REST_MS = 250;

const batcher = new Batcher<Entry>({ maxBytes: APPEND_BYTES, lingerMs: 2 });

/** Once this isolate has spooled, it keeps spooling until that is in the log, so that requests stay in order. */
const detour = { active: false, spooled: 0, draining: false, nextDrainAt: 0 };

/** Resolves once the request is durable, in D1 or else in R2. */
export function accept(env: Env, ctx: ExecutionContext, entry: Entry): Promise<void> {
  return batcher.submit(ctx, entry, weightOf(entry), (entries) => store(env, ctx, entries));
}

async function store(env: Env, ctx: ExecutionContext, entries: Entry[]): Promise<void> {
  if (detour.active) await tryToEndDetour(env, ctx);
  let failure: unknown;
  if (!detour.active) {
    try {
      return await appendAndWake(env, ctx, entries);
    } catch (error) {
      failure = error;
      logError("ingress.append_failed", error, { requests: entries.length });
    }
  }
  detour.active = true;
  try {
    await spool(env, entries);
  } catch (error) {
    logError("ingress.spool_failed", error, { requests: entries.length });
    // Out of order is better than refused.
    if (failure) throw error;
    await appendAndWake(env, ctx, entries);
  } finally {
    detour.active = true;
    detour.spooled++;
  }
}

async function appendAndWake(env: Env, ctx: ExecutionContext, entries: Entry[]): Promise<void> {
  const { readers, databaseBytes } = await within(APPEND_TIMEOUT_MS, append(env.DB, [entries]));
  if (isFull(env, databaseBytes)) detour.active = true;
  ctx.waitUntil(wakeReaders(env, readers));
}

async function tryToEndDetour(env: Env, ctx: ExecutionContext): Promise<void> {
  if (Date.now() >= detour.nextDrainAt) {
    detour.draining = true;
    detour.nextDrainAt = Date.now() + DRAIN_ABANDONED_MS;
    ctx.waitUntil(drain(env));
  }
  await pollUntil(() => !detour.draining, 5, DRAIN_PATIENCE_MS);
}

async function drain(env: Env): Promise<void> {
  let restMs = 0;
  try {
    const spooledBefore = detour.spooled;
    const state = await drainSpool(env, DRAIN_STEPS);
    if (state === "empty" && detour.spooled === spooledBefore) detour.active = false;
    if (state === "full") restMs = DRAIN_REST_MS;
  } catch (error) {
    restMs = DRAIN_REST_MS;
    logError("spool.drain_failed", error);
  } finally {
    detour.draining = false;
    detour.nextDrainAt = Date.now() + restMs;
  }
}
