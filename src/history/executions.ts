import type { Env } from "../env";
import { isoTime, type Page, type PageInput, pageOf } from "../model/common";
import type { ExecutionRecord } from "../model/history";
import { parseRecordId, recordId, seqToMs } from "../model/ids";
import { notFound } from "../model/refusal";
import type { ExecutionRow } from "../store/executions";
import type { ParcelKey } from "../store/parcels";
import type { Payload } from "../store/payloads";
import { all, raw, type Sql, sql } from "../store/sql";
import { formatCursor, parseCursor } from "./pages";
import { dataOf, type Show } from "./viewer";

export type ExecutionView = Omit<ExecutionRow, keyof Payload> & { request_id: string };

/** `rows` is a FROM clause that gives executions as `t`, and `rest` what follows the join. */
export const loadExecutions = (db: D1Database, rows: Sql, rest: Sql): Promise<ExecutionView[]> =>
  all(
    db,
    sql`SELECT t.connection_id, t.seq, t.step, t.transformation_id, t.request_seq, t.error, t.logs, r.id AS request_id
      FROM ${rows} CROSS JOIN requests r ON r.seq = t.request_seq ${rest}`,
  );

/** A step's input is the output of the step before it, or the request. */
export async function executionRecords(
  env: Env,
  rows: ExecutionView[],
  show: Show,
): Promise<ExecutionRecord[]> {
  const keys = rows.flatMap(({ connection_id, request_seq, seq, step }): ParcelKey[] => [
    [connection_id, request_seq, step > 0 ? seq : null, step - 1],
    [connection_id, request_seq, seq, step],
  ]);
  const data = await dataOf(env, keys, show);
  return rows.map((row, position) => ({
    id: `${recordId("exe", row.connection_id, row.seq)}_${row.step}`,
    transformation_id: row.transformation_id,
    event_id: recordId("evt", row.connection_id, row.seq),
    request_id: row.request_id,
    connection_id: row.connection_id,
    status: row.error === null ? "SUCCESSFUL" : "FAILED",
    error: row.error,
    logs: JSON.parse(row.logs),
    input: data[2 * position] ?? null,
    output: data[2 * position + 1] ?? null,
    created_at: isoTime(seqToMs(row.seq)),
  }));
}

export async function listExecutions(
  env: Env,
  transformationId: string,
  page: PageInput,
): Promise<Page<ExecutionRecord>> {
  const after = parseCursor(page.cursor ?? page.next);
  const [, connectionId = "", step = 0] = /^(.*)_(\d+)$/.exec(after?.owner ?? "") ?? [];
  const [dir, beyond] = [raw(page.dir), raw(page.dir === "asc" ? ">" : "<")];
  const rows = await loadExecutions(
    env.DB,
    raw("executions t INDEXED BY executions_transformation"),
    sql`WHERE t.transformation_id = ${transformationId}
      ${after ? sql`AND (t.seq, t.connection_id, t.step) ${beyond} (${after.seq}, ${connectionId}, ${Number(step)})` : raw("")}
      ORDER BY t.seq ${dir}, t.connection_id ${dir}, t.step ${dir} LIMIT ${page.limit + 1}`,
  );
  const models = await executionRecords(env, rows.slice(0, page.limit), "listed");
  const last = rows.length > page.limit ? rows[page.limit - 1] : undefined;
  return pageOf(
    models,
    last ? formatCursor({ seq: last.seq, owner: `${last.connection_id}_${last.step}` }) : null,
    page,
  );
}

export async function findExecution(
  env: Env,
  transformationId: string,
  id: string,
): Promise<ExecutionRecord> {
  const [, prefix = "", step] = /^(.*)_(\d+)$/.exec(id) ?? [];
  const key = parseRecordId("exe", prefix);
  const where = sql`WHERE t.connection_id = ${key?.connectionId ?? ""} AND t.seq = ${key?.seq ?? 0} AND t.step = ${Number(step ?? 0)}`;
  const [row] = await loadExecutions(env.DB, raw("executions t"), where);
  if (row?.transformation_id !== transformationId) throw notFound("execution", id);
  return (await executionRecords(env, [row], "whole"))[0] as ExecutionRecord;
}
