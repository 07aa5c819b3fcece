// Durable Objects reload their settings when their row's version rises. These statements raise it
// for the rows that depend on a change, and go in the same batch as that change.
import { type Sql, sql } from "../sql";

export const usesTransformation = (id: string): Sql =>
  sql`deleted_at IS NULL AND EXISTS (
    SELECT 1 FROM json_each(rules) WHERE value ->> 'transformation_id' = ${id})`;

export const bumpConnectionsOfSource = (id: string): Sql =>
  sql`UPDATE connections SET version = version + 1
    WHERE source_id = ${id} AND deleted_at IS NULL`;

export const bumpConnectionsOfTransformation = (id: string): Sql =>
  sql`UPDATE connections SET version = version + 1 WHERE ${usesTransformation(id)}`;

/** Which of them sign is sealed, so this takes every destination that has any auth. */
export const bumpSigningDestinations = (): Sql =>
  sql`UPDATE destinations SET version = version + 1
    WHERE auth IS NOT NULL AND deleted_at IS NULL`;
