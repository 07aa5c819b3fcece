// What is on disk, for the promises that the API cannot show.

import { listDurableObjectIds, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { gunzipSync } from "node:zlib";

const TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_cf_*'";

export const objectKeys = async (prefix) =>
  (await env.BUCKET.list({ prefix })).objects.map(({ key }) => key);

async function* everything() {
  for (const { name } of (await env.DB.prepare(TABLES).all()).results) {
    yield [`D1 ${name}`, JSON.stringify(await env.DB.prepare(`SELECT * FROM ${name}`).raw())];
  }
  for (const key of await objectKeys()) {
    const bytes = Buffer.from((await (await env.BUCKET.get(key))?.arrayBuffer()) ?? []);
    yield [`R2 ${key.split("/")[0]}`, key + (key.endsWith(".gz") ? gunzipSync(bytes) : bytes)];
  }
  for (const [table, binding] of [
    ["connections", "CONNECTIONS"],
    ["destinations", "DESTINATIONS"],
  ]) {
    const existing = (await listDurableObjectIds(env[binding])).map(String);
    for (const [name] of await env.DB.prepare(`SELECT id FROM ${table}`).raw()) {
      if (!existing.includes(`${env[binding].idFromName(name)}`)) continue;
      yield [binding, await runInDurableObject(env[binding].getByName(name), contentsOf)];
    }
  }
}

function contentsOf(_, { storage: { sql, kv } }) {
  const tables = sql.exec(TABLES).toArray();
  return JSON.stringify([
    [...kv.list()],
    tables.map(({ name }) => sql.exec(`SELECT * FROM ${name}`).toArray()),
  ]);
}

/** The tables, R2 folders and kinds of object in which any of these texts is stored. */
export async function placesHolding(...texts) {
  const places = new Set();
  for await (const [place, contents] of everything()) {
    if (texts.some((text) => contents.includes(text))) places.add(place);
  }
  return [...places];
}
