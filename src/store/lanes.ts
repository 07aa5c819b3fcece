// A lane is the run of an index that holds one owner's records of one facet, in order of time. A query finds the lanes
// that its filter selects, with one seek each, and reads only those, so its cost follows the answer and not the table.
import { each, raw, type Sql, sql } from "./sql";

export interface Ledger {
  name: "requests" | "events" | "attempts";
  table: Sql;
  owner: Sql;
  ownerTable: Sql;
  /** What counts are split by besides the facet. */
  slot: Sql;
}

const ledger = (name: Ledger["name"], owner: "source" | "connection", slot = "0"): Ledger => ({
  name,
  table: raw(name),
  owner: raw(`${owner}_id`),
  ownerTable: raw(`${owner}s`),
  slot: raw(slot),
});

export const REQUESTS = ledger("requests", "source");
export const EVENTS = ledger("events", "connection");
export const ATTEMPTS = ledger("attempts", "connection", "t.slot");

export interface LaneFilter {
  ledger: Ledger;
  /** A condition on the sources or connections table. */
  owners?: Sql;
  /** A condition on `facet`. */
  facets?: Sql;
  /** Only the replays of these bulk operations. */
  operations?: string[];
}

const EVERY = raw("1");

function indexed({ ledger: { name, table }, operations }: LaneFilter): Sql {
  if (name === "attempts") return sql`${table} t`;
  return sql`${table} t INDEXED BY ${raw(`${name}_${operations ? "operation" : "lane"}`)}`;
}

/** Starts a statement that can use `laneRows`. */
export function withLanes(filter: LaneFilter): Sql {
  const { ledger, owners = EVERY, facets = EVERY, operations } = filter;
  const inOperation = raw(operations ? "AND t.operation_id = operation" : "");
  return sql`WITH RECURSIVE walk (owner, operation, lane) AS (
      SELECT o.id, p.value, '' FROM (SELECT id FROM ${ledger.ownerTable} WHERE ${owners}) o, ${each(operations ?? [0])} p
      UNION ALL
      SELECT owner, operation,
        (SELECT min(t.facet) FROM ${indexed(filter)} WHERE t.${ledger.owner} = owner ${inOperation} AND t.facet > lane)
      FROM walk WHERE lane IS NOT NULL
    ), lanes AS MATERIALIZED (
      SELECT owner, operation, facet AS lane FROM (SELECT *, nullif(lane, '') AS facet FROM walk)
      WHERE facet IS NOT NULL AND ${facets}
    )`;
}

function inLane({ ledger, operations }: LaneFilter): Sql {
  return sql`t.${ledger.owner} = lanes.owner AND t.facet = lanes.lane ${raw(operations ? "AND t.operation_id = lanes.operation" : "")}`;
}

/** For FROM: the selected records, as `t`. With ORDER BY t.seq and a LIMIT, SQLite leaves each lane early. */
export const laneRows = (filter: LaneFilter): Sql =>
  sql`lanes CROSS JOIN ${indexed(filter)} ON ${inLane(filter)}`;

/** For a SELECT from `lanes`: an aggregate over the one lane, such as `min(t.seq)`. */
export const perLane = (filter: LaneFilter, aggregate: string, condition: Sql = EVERY): Sql =>
  sql`(SELECT ${raw(aggregate)} FROM ${indexed(filter)} WHERE ${inLane(filter)} AND ${condition})`;
