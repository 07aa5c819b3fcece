// Sources, destinations, connections and transformations are read and written by the same
// functions. Each takes one of these descriptions, which callers pass along without looking inside.

import { logHead } from "../log/head";
import type { connections, destinations, sources, transformations } from "../schema";
import { reindexSource } from "../search/terms";
import { raw, type Sql, sql } from "../sql";
import { bumpConnectionsOfSource, bumpConnectionsOfTransformation } from "./dependents";

export type SourceRow = typeof sources.$inferSelect;
export type DestinationRow = typeof destinations.$inferSelect;
export type ConnectionRow = typeof connections.$inferSelect;
export type TransformationRow = typeof transformations.$inferSelect;
export type NamedRow = Omit<TransformationRow, "code" | "env">;

export interface Kind<Row extends NamedRow> {
  noun: string;
  prefix: "src" | "des" | "web" | "trs";
  table: string;
  /** Leaves out the deleted rows that history still refers to. */
  live: Sql;
  /** The column that can be long. */
  long: string;
  /** Columns that the database works out in the statement that writes these changes. */
  computed?(changes: Partial<Row>): Partial<Record<keyof Row, Sql>>;
  /** Statements that must commit with these changes. */
  alongside?(before: Row, changes: Partial<Row>): Sql[];
}

/** For an UPDATE of a connection. */
export const LOG_HEAD = logHead(raw("connections.source_id"));
const NOT_DELETED = sql`deleted_at IS NULL`;

// These two give NULL, which the column refuses, if what they refer to has just been deleted.
const idIfLive = (table: string, id: string): Sql =>
  sql`(SELECT id FROM ${raw(table)} WHERE id = ${id} AND deleted_at IS NULL)`;

const rulesIfRunnable = (rules: string): Sql => sql`(
  SELECT given FROM (SELECT ${rules} AS given) WHERE NOT EXISTS (
    SELECT 1 FROM json_each(given) AS rule
    WHERE rule.value ->> 'type' = 'transform' AND NOT EXISTS (
      SELECT 1 FROM transformations
      WHERE transformations.id = rule.value ->> 'transformation_id')))`;

export const SOURCES: Kind<SourceRow> = {
  noun: "source",
  prefix: "src",
  table: "sources",
  live: NOT_DELETED,
  long: "config",
  alongside: ({ id, config }, changes) => [
    ...("auth" in changes ? [bumpConnectionsOfSource(id)] : []),
    ...(changes.config && `${changes.config.redact ?? ""}` !== `${config.redact ?? ""}`
      ? [reindexSource(id)]
      : []),
  ],
};

export const DESTINATIONS: Kind<DestinationRow> = {
  noun: "destination",
  prefix: "des",
  table: "destinations",
  live: NOT_DELETED,
  long: "config",
};

export const CONNECTIONS: Kind<ConnectionRow> = {
  noun: "connection",
  prefix: "web",
  table: "connections",
  live: NOT_DELETED,
  long: "rules",
  computed: (changes) => ({
    // The ends are only ever written at creation.
    ...(changes.source_id && {
      source_id: idIfLive("sources", changes.source_id),
      routed_seq: logHead(sql`${changes.source_id}`),
    }),
    ...(changes.destination_id && {
      destination_id: idIfLive("destinations", changes.destination_id),
    }),
    ...(changes.rules && { rules: rulesIfRunnable(changes.rules) }),
    ...(["rules", "disabled_at", "deleted_at"].some((column) => column in changes) && {
      changed_seq: changes.source_id ? logHead(sql`${changes.source_id}`) : LOG_HEAD,
    }),
  }),
};

export const TRANSFORMATIONS: Kind<TransformationRow> = {
  noun: "transformation",
  prefix: "trs",
  table: "transformations",
  live: sql`1`,
  long: "code",
  alongside: ({ id }) => [bumpConnectionsOfTransformation(id)],
};
