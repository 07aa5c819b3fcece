import { isNull, type SQL, sql } from "drizzle-orm";
import { connections, destinations, sources, transformations } from "../schema";
import type { Sql } from "../sql";
import { bumpConnectionsOfSource, bumpConnectionsOfTransformation } from "./dependents";

export type SourceRow = typeof sources.$inferSelect;
export type DestinationRow = typeof destinations.$inferSelect;
export type ConnectionRow = typeof connections.$inferSelect;
export type TransformationRow = typeof transformations.$inferSelect;
export type NamedRow = Pick<
  SourceRow,
  "id" | "name" | "description" | "created_at" | "updated_at" | "version" | "edit_version"
>;

/** How one of the four kinds of settings is stored. */
export interface Kind<Row extends NamedRow> {
  noun: string;
  prefix: "src" | "des" | "web" | "trs";
  table: typeof sources | typeof destinations | typeof connections | typeof transformations;
  /** Leaves out the deleted rows that history still refers to. */
  live?: SQL;
  /** Columns that the database works out in the statement that writes these changes. */
  computed?(changes: Partial<Row>): Partial<Record<keyof Row, SQL>>;
  /** Statements that must commit with these changes. */
  alongside?(id: string, changes: Partial<Row>): Sql[];
}

export const LOG_HEAD = sql`(SELECT coalesce(max(seq), 0) FROM requests)`;

// These two give NULL, which the column refuses, if what they refer to was deleted since it was looked up.
const idIfLive = (table: typeof sources | typeof destinations, id: string): SQL =>
  sql`(SELECT id FROM ${table} WHERE id = ${id} AND deleted_at IS NULL)`;

const rulesIfRunnable = (rules: string): SQL => sql`(
  SELECT given FROM (SELECT ${rules} AS given) WHERE NOT EXISTS (
    SELECT 1 FROM json_each(given) AS rule WHERE rule.value ->> 'type' = 'transform'
      AND NOT EXISTS (SELECT 1 FROM transformations WHERE transformations.id = rule.value ->> 'transformation_id')))`;

export const SOURCES: Kind<SourceRow> = {
  noun: "source",
  prefix: "src",
  table: sources,
  live: isNull(sources.deleted_at),
  alongside: (id, changes) => ("auth" in changes ? [bumpConnectionsOfSource(id)] : []),
};

export const DESTINATIONS: Kind<DestinationRow> = {
  noun: "destination",
  prefix: "des",
  table: destinations,
  live: isNull(destinations.deleted_at),
};

export const CONNECTIONS: Kind<ConnectionRow> = {
  noun: "connection",
  prefix: "web",
  table: connections,
  live: isNull(connections.deleted_at),
  computed: (changes) => ({
    // The ends are only ever written at creation.
    ...(changes.source_id && {
      source_id: idIfLive(sources, changes.source_id),
      routed_seq: LOG_HEAD,
    }),
    ...(changes.destination_id && {
      destination_id: idIfLive(destinations, changes.destination_id),
    }),
    ...(changes.rules && { rules: rulesIfRunnable(changes.rules) }),
    ...(["rules", "disabled_at", "deleted_at"].some((column) => column in changes) && {
      changed_seq: LOG_HEAD,
    }),
  }),
};

export const TRANSFORMATIONS: Kind<TransformationRow> = {
  noun: "transformation",
  prefix: "trs",
  table: transformations,
  alongside: (id) => [bumpConnectionsOfTransformation(id)],
};
