// R2 is written before D1, so a failure in between leaves an object that no row refers to and retention would miss.
import type { Env } from "../env";
import { retentionMs } from "../history/retention-holds";
import { DAY_MS } from "../model/settings";
import { isSpoolEmpty } from "../store/spool";
import { each, run, sql } from "../store/sql";
import { readState } from "../store/state";
import { PACK_ROWS } from "./packing";

/** Each takes a look at up to PACK_ROWS rows. */
const PACKS = 20;

/** Keys sort by time, so the first page has the oldest. Each comes with what its name starts with. */
async function oldObjects(
  env: Env,
  prefix: string,
  before: number,
): Promise<[key: string, owner: string][]> {
  const { objects } = await env.BUCKET.list({ prefix });
  return objects
    .filter(({ uploaded }) => uploaded.getTime() < before)
    .map(({ key }) => [key, key.split(/[/-]/)[1] as string]);
}

/** Notes such objects as litter, once they are past retention and no write can still be on its way to them. */
export async function findStrays(env: Env): Promise<void> {
  const before = Date.now() - Math.max(retentionMs(env), DAY_MS);
  const bodies = await oldObjects(env, "bodies/", before);
  const packs = await oldObjects(env, "packs/", before);
  if (bodies.length + packs.length === 0) return;
  // The spool comes before the rows, because a drain writes a row before it deletes from the spool.
  if (!(await isSpoolEmpty(env)) || (await readState(env.DB, "restoring")) !== null) return;
  // A restored row can refer to a pack that the table does not list.
  const unlisted = sql`SELECT value ->> 0 AS name, CAST(value ->> 1 AS INTEGER) AS first FROM ${each(packs)} o
    WHERE NOT EXISTS (SELECT 1 FROM packs p WHERE p.first_seq = CAST(o.value ->> 1 AS INTEGER) AND p.key = o.value ->> 0)
    LIMIT ${PACKS}`;
  await run(
    env.DB,
    sql`INSERT OR IGNORE INTO litter (place)
      SELECT value ->> 0 FROM ${each(bodies)} o WHERE NOT EXISTS (SELECT 1 FROM requests WHERE id = o.value ->> 1)
      UNION ALL SELECT name FROM (${unlisted}) u WHERE NOT EXISTS (
        SELECT 1 FROM (SELECT pack FROM requests WHERE seq >= u.first ORDER BY seq LIMIT ${PACK_ROWS})
        WHERE instr(pack, u.name) = 1)`,
  );
}
