// A family is a request as it first arrived, its replays, and all their events, attempts and
// executions. They share a body and a delivery id, so one transaction removes them together.
import type { Env } from "../../env";
import { Conflict, check } from "../chunks/conflict";
import { readRecords } from "../chunks/locate";
import { deleteSoon } from "../chunks/pending-deletes";
import { commit, planEdits, type Replacement } from "../chunks/replace";
import { among, type Sql, sql } from "../sql";
import { setState, stateNumber } from "../state";
import { markRemoved } from "./erasures";
import { connectionsWith, replayLinks, replaysOf } from "./find";
import { retrying } from "./retrying";
import type { Collection, Records } from "./subjects";
import type { Delivery, Key } from "./types";

/** What makes retention leave a family where it is. */
export interface Keeps {
  replay(seq: number): boolean;
  delivery(delivery: Delivery): boolean;
}

/** Returns how many families it removed, whether or not anything of them was left. */
async function remove(
  env: Env,
  sourceId: string,
  given: number[],
  keeps: Keeps | null,
  also: Sql[],
): Promise<number> {
  const keysOf = (owner: string, seqs: Iterable<number>): Key[] =>
    [...seqs].map((seq) => ({ owner, seq }));
  const origins = new Set(given);
  // Also converts what is still in format 1, so that its replays are known.
  await readRecords(env, "requests", keysOf(sourceId, keeps ? [] : origins), () => null);
  const connections = await connectionsWith(env.DB, { source_id: [sourceId] });
  const links = await replaysOf(env.DB, keysOf(sourceId, origins));
  if (keeps) {
    for (const { origin_seq, seq } of links) if (keeps.replay(seq)) origins.delete(origin_seq);
    for (const { id } of connections) {
      await readRecords(env, "deliveries", keysOf(id, origins), (delivery) => {
        if (keeps.delivery(delivery)) origins.delete(delivery.seq);
      });
    }
  }
  if (origins.size === 0) return 0;

  const replays = links.filter(({ origin_seq }) => origins.has(origin_seq)).map(({ seq }) => seq);
  const replacements: Replacement[] = [];
  const objects = new Set<string>();
  async function drop<C extends Collection>(
    collection: C,
    keys: Key[],
    see: (record: Records[C]) => void,
  ): Promise<void> {
    const plans = planEdits(env, collection, keys, {
      edit({ items, seqs }) {
        const present = seqs.flatMap((seq) => items.get(seq)?.record ?? []);
        for (const record of present) {
          see(record);
          items.delete(record.seq);
        }
        return present.length > 0;
      },
    });
    for await (const planned of plans)
      for (const replacement of planned) replacements.push(replacement);
  }
  const requests = [...origins, ...replays];
  for (const { id } of connections) {
    const events = new Set(requests);
    await drop("deliveries", keysOf(id, origins), (delivery) => {
      if (keeps?.delivery(delivery)) throw new Conflict("The delivery was retried meanwhile");
      for (const { seq } of delivery.events) events.add(seq);
    });
    await drop("executions", keysOf(id, events), ({ object_keys = [] }) => {
      for (const key of object_keys) objects.add(key);
    });
  }
  const removed: [seq: number, id: string][] = [];
  await drop("requests", keysOf(sourceId, requests), ({ seq, id, object_key }) => {
    if (origins.has(seq)) removed.push([seq, id]);
    if (object_key) objects.add(object_key);
  });

  const latest = requests.reduce((a, b) => Math.max(a, b));
  await commit(env, replacements, [
    check(
      sql`(SELECT count(*) FROM ${replayLinks(keysOf(sourceId, origins))}) = ${replays.length}`,
    ),
    sql`DELETE FROM request_replays WHERE source_id = ${sourceId}
      AND origin_seq IN ${among([...origins])}`,
    deleteSoon([...objects].map((key) => ({ key }))),
    // A cursor may have passed these numbers, so the log must never give them out again.
    setState("log_floor", sql`max(${stateNumber("log_floor")}, CAST(${latest} AS INTEGER))`),
    ...(keeps ? [] : [markRemoved(sourceId, removed)]),
    ...also,
  ]);
  return origins.size;
}

/**
 * Removes the families of some original requests of a source. What R2 and the search index have
 * of them is left among the pending deletes. Safe to repeat.
 */
export async function eraseFamilies(
  env: Env,
  sourceId: string,
  origins: number[],
  also: Sql[] = [],
): Promise<void> {
  const counted = setState("erasures", sql`${stateNumber("erasures")} + 1`);
  await retrying(env, () => remove(env, sourceId, origins, null, [counted, ...also]));
}

export const expireFamilies = (
  env: Env,
  sourceId: string,
  origins: number[],
  keeps: Keeps,
): Promise<number> => retrying(env, () => remove(env, sourceId, origins, keeps, []));
