// The size guard's last resort before spooling: the oldest records that went well leave D1 for R2, as JSON lines.

import type { Env } from "../env";
import { retentionMs } from "../history/retention-holds";
import { logEvent } from "../log";
import { EVENT_PART, STATUS } from "../store/facets";
import {
  attemptsOf,
  eventsOf,
  type Family,
  removeFamilies,
  requestKeysOf,
} from "../store/families";
import { readRequests } from "../store/log";
import { all, batch, sql } from "../store/sql";
import { readState, setState } from "../store/state";
import { nextRemovable, survey, unlessNeeded } from "./retention";

const PREFIX = "exports/";
const EVENTS_PER_SLICE = 200;
const MIN_AGE_MS = 5000;
const KEEPS = sql`${STATUS} != 'SUCCESSFUL' AND ${EVENT_PART.ignoredReason} IS NULL`;

const linesOf = (table: string, rows: object[]): string =>
  rows.map((row) => `${JSON.stringify({ table, ...row })}\n`).join("");

async function writeExport(env: Env, families: Family[]): Promise<void> {
  const folder = `${PREFIX}${families.at(-1)?.[0]}/`;
  const seqs = (await all<{ seq: number }>(env.DB, requestKeysOf(families))).map(({ seq }) => seq);
  for await (const requests of readRequests(env, seqs)) {
    for (const request of requests) {
      const object = request.object_key === null ? null : await env.BUCKET.get(request.object_key);
      if (!object) continue;
      request.object_key = folder + request.id;
      await env.BUCKET.put(request.object_key, object.body);
    }
    await env.BUCKET.put(
      `${folder}requests-${requests[0]?.seq}.jsonl`,
      linesOf("requests", requests),
    );
  }
  const events = await all<object>(env.DB, eventsOf(families));
  const attempts = await all<object>(env.DB, sql`SELECT t.* FROM ${attemptsOf(families)}`);
  await env.BUCKET.put(
    `${folder}events.jsonl`,
    linesOf("events", events) + linesOf("attempts", attempts),
  );
}

/** Exports the next slice. Returns the database's size afterwards, or null if it has been through all there is. */
export async function exportNext(env: Env): Promise<number | null> {
  const { busy, unrouted, fanOut } = await survey(env.DB);
  if (busy) return null;
  const after = (await readState<number>(env.DB, "exported_through")) ?? 0;
  const before = Math.min((Date.now() - MIN_AGE_MS) * 1000, unrouted ?? Number.POSITIVE_INFINITY);
  const { families, last } = await nextRemovable(
    env.DB,
    { after, before, limit: Math.ceil(EVENTS_PER_SLICE / fanOut) },
    KEEPS,
  );
  if (families.length > 0) await writeExport(env, families);
  const removal =
    families.length > 0
      ? [unlessNeeded(families, before, KEEPS), ...removeFamilies(families, false)]
      : [];
  const results = await batch(env.DB, [
    ...removal,
    setState("exported_through", sql`${`${last ?? 0}`}`),
  ]);
  if (families.length > 0) logEvent("storage.exported", { requests: families.length });
  return last === null ? null : (results.at(-1)?.meta.size_after ?? 0);
}

/** Exports are kept no longer than their records would have been. */
export async function expireExports(env: Env): Promise<void> {
  if ((await readState(env.DB, "exported_through")) === null) return;
  const { objects } = await env.BUCKET.list({ prefix: PREFIX });
  const cutoff = (Date.now() - retentionMs(env)) * 1000;
  const expired = objects
    .map(({ key }) => key)
    .filter((key) => Number.parseInt(key.slice(PREFIX.length), 10) < cutoff);
  if (expired.length > 0) await env.BUCKET.delete(expired);
}
