import { chunksOf } from "../runtime/chunks";
import type { KeySet } from "./keys";
import { APPEND_BYTES } from "./log";
import { type Payload, weightOf } from "./payloads";
import { batch, eachTuple, type Sql, sql, TextColumn, tupleColumns } from "./sql";

export interface ExecutionRow extends Omit<Payload, "head"> {
  connection_id: string;
  seq: number;
  step: number;
  transformation_id: string;
  request_seq: number;
  error: string | null;
  /** LogLines, as JSON. */
  logs: string;
  /** Null when it failed. */
  head: string | null;
}

/** Replaces what an interrupted run may have stored for these events. Skips those whose request was erased. */
export async function writeExecutions(
  db: D1Database,
  events: KeySet,
  rows: ExecutionRow[],
): Promise<void> {
  const runs = chunksOf(
    rows,
    APPEND_BYTES,
    (row) => weightOf({ ...row, head: row.head ?? "" }) + row.logs.length,
  );
  const inserts = runs.map((run) => {
    const [logs, heads, bodies] = [new TextColumn(), new TextColumn(), new TextColumn()];
    const tuples = run.map((row) => [
      row.request_seq,
      row.connection_id,
      row.seq,
      row.step,
      row.transformation_id,
      row.error,
      row.size,
      row.object_key,
      ...logs.add(row.logs),
      ...heads.add(row.head),
      ...bodies.add(row.body),
    ]);
    return sql`INSERT INTO executions
        (request_seq, connection_id, seq, step, transformation_id, error, size, object_key, logs, head, body)
      SELECT ${tupleColumns(8)}, ${logs.at(8)}, ${heads.at(10)}, ${bodies.at(12)}
      FROM ${eachTuple(tuples)} WHERE EXISTS (SELECT 1 FROM requests WHERE seq = value ->> 0)`;
  });
  await batch(db, [deleteExecutions(events), ...inserts]);
}

export const deleteExecutions = (events: KeySet): Sql =>
  sql`DELETE FROM executions WHERE (connection_id, seq) IN (SELECT o.key, s.value FROM ${events.table})`;
