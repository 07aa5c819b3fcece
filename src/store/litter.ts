import type { Env } from "../env";
import { type PackPlace, parsePlace } from "./packs";
import { all, among, run, sql } from "./sql";

const PLACES = 1000;
const PACKS = 10;

/** Overwrites lines with spaces, so that the others keep their places. False if someone else changed the pack first. */
async function wipeLines(env: Env, key: string, lines: PackPlace[]): Promise<boolean> {
  const object = await env.BUCKET.get(key);
  if (!object) return true;
  const bytes = await object.bytes();
  for (const { offset, length } of lines) bytes.fill(0x20, offset, offset + length);
  return (await env.BUCKET.put(key, bytes, { onlyIf: { etagMatches: object.etag } })) !== null;
}

/** Removes from R2 some of what D1 no longer refers to. Returns whether there may be more. */
export async function sweepLitter(env: Env): Promise<boolean> {
  const places = (
    await all<{ place: string }>(env.DB, sql`SELECT place FROM litter LIMIT ${PLACES}`)
  ).map(({ place }) => place);
  if (places.length === 0) return false;
  const { objects = [], lines = [] } = Object.groupBy(places, (place) =>
    place.includes(":") ? "lines" : "objects",
  );
  if (objects.length > 0) await env.BUCKET.delete(objects);
  const swept = [...objects];
  for (const [key, own] of [...Map.groupBy(lines, (line) => parsePlace(line).key)].slice(
    0,
    PACKS,
  )) {
    if (await wipeLines(env, key, own.map(parsePlace))) swept.push(...own);
  }
  await run(env.DB, sql`DELETE FROM litter WHERE place IN ${among(swept)}`);
  return swept.length < places.length || places.length === PLACES;
}
