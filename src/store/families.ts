// A family is a request as it first arrived, its replays, and their events, attempts and executions. They share a
// body and a delivery id, so they are removed together.
import { recount } from "./counts";
import { ATTEMPT_FACETS } from "./facets";
import { ATTEMPTS, EVENTS, REQUESTS } from "./lanes";
import { among, each, type Sql, sql } from "./sql";

/** The original request's `seq`, and its source. */
export type Family = [origin: number, sourceId: string];

const originsOf = (families: Family[]): Sql => among(families.map(([origin]) => origin));

/** A SELECT of `seq` and `origin`. */
export const requestKeysOf = (families: Family[]): Sql =>
  sql`SELECT seq, seq AS origin FROM requests WHERE seq IN ${originsOf(families)}
    UNION ALL SELECT seq, origin_seq FROM requests INDEXED BY requests_origin WHERE origin_seq IN ${originsOf(families)}`;

/** A SELECT of rows of `events`, each with its `origin`. */
export function eventsOf(families: Family[]): Sql {
  const pairs = sql`${each(families)} f CROSS JOIN connections c ON c.source_id = f.value ->> 1`;
  return sql`SELECT e.*, e.seq AS origin FROM ${pairs} CROSS JOIN events e ON e.connection_id = c.id AND e.seq = f.value ->> 0
    UNION ALL SELECT e.*, e.origin_seq FROM ${pairs}
    CROSS JOIN events e INDEXED BY events_origin ON e.connection_id = c.id AND e.origin_seq = f.value ->> 0`;
}

/** For FROM: their attempts, as `t`. */
export const attemptsOf = (families: Family[]): Sql =>
  sql`(${eventsOf(families)}) e CROSS JOIN json_each(e.attempts) a
    CROSS JOIN attempts t ON t.connection_id = e.connection_id AND t.facet IN ${ATTEMPT_FACETS} AND t.seq = a.value`;

/** What R2 has of them is noted as litter in the same transaction; with `wipePacks`, their lines in packs too. */
export function removeFamilies(families: Family[], wipePacks: boolean): Sql[] {
  const requests = sql`(${requestKeysOf(families)}) k CROSS JOIN requests t ON t.seq = k.seq`;
  const events = eventsOf(families);
  const eventKeys = sql`(SELECT connection_id, seq FROM (${events}))`;
  const attempts = attemptsOf(families);
  return [
    sql`INSERT OR IGNORE INTO litter (place)
      SELECT t.object_key FROM ${requests} WHERE t.object_key IS NOT NULL
      UNION SELECT t.pack FROM ${requests} WHERE ${Number(wipePacks)} AND t.pack IS NOT NULL
      UNION SELECT object_key FROM executions WHERE (connection_id, seq) IN ${eventKeys} AND object_key IS NOT NULL`,
    recount(ATTEMPTS, -1, attempts),
    sql`DELETE FROM attempts WHERE (connection_id, facet, seq) IN (SELECT t.connection_id, t.facet, t.seq FROM ${attempts})`,
    sql`DELETE FROM executions WHERE (connection_id, seq) IN ${eventKeys}`,
    recount(EVENTS, -1, sql`(${events}) t`),
    sql`DELETE FROM events WHERE (connection_id, seq) IN ${eventKeys}`,
    recount(REQUESTS, -1, requests),
    sql`DELETE FROM requests WHERE seq IN (SELECT seq FROM (${requestKeysOf(families)}))`,
  ];
}
