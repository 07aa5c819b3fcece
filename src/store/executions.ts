import { chunksOf } from "../runtime/chunks";
import type { KeySet } from "./keys";
import { APPEND_BYTES } from "./log";
import { type Payload, weightOf } from "./payloads";
import { batch, each, sql, tupleColumns } from "./sql";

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
export async function writeExecutions(db: D1Database, events: KeySet, rows: ExecutionRow[]): Promise<void> {
  const runs = chunksOf(rows, APPEND_BYTES, (row) => weightOf({ ...row, head: row.head ?? "" }) + row.logs.length);
  const inserts = runs.map((run) => {
    const tuples = run.map((row) => [
      row.request_seq,
      row.connection_id,
      row.seq,
      row.step,
      row.transformation_id,
      row.error,
      row.logs,
      row.size,
      row.object_key,
      row.head,
      row.body,
    ]);
    return sql`INSERT INTO executions
        (request_seq, connection_id, seq, step, transformation_id, error, logs, size, object_key, head, body)
      SELECT ${tupleColumns(11)} FROM ${each(tuples)} WHERE EXISTS (SELECT 1 FROM requests WHERE seq = value ->> 0)`;
  });
  await batch(db, [deleteExecutions(events), ...inserts]);
}

export const deleteExecutions = (events: KeySet) =>
  sql`DELETE FROM executions WHERE (connection_id, seq) IN (SELECT o.key, s.value FROM ${events.table})`;
