import type { Env } from "../env";
import { notFound } from "../model/refusal";
import { isoTime, type Page, type PageInput, pageOf } from "../model/schemas/common";
import type { ExecutionRecord } from "../model/schemas/history";
import { parseRecordId, recordId, seqToMs } from "../model/syntax/ids";
import { allViews } from "../store/records/list";
import type { PayloadKey } from "../store/records/payloads";
import type { Selection } from "../store/records/selection";
import type { ExecutionView } from "../store/records/subjects";
import { pageOfViews } from "./lists";
import type { PayloadAccess } from "./redactions";
import { dataOf, type Show } from "./viewer";

/** A step's input is the output of the step before it, or the request. */
export async function executionRecords(
  env: Env,
  access: PayloadAccess,
  views: ExecutionView[],
  show: Show,
): Promise<ExecutionRecord[]> {
  const keys = views.flatMap(({ owner, request_seq, seq, step }): PayloadKey[] => [
    step > 0 ? { owner, request_seq, payload_seq: seq, step: step - 1 } : { owner, request_seq },
    { owner, request_seq, payload_seq: seq, step },
  ]);
  const data = await dataOf(env, access, keys, show);
  return views.map((view, position) => ({
    id: `${recordId("exe", view.owner, view.seq)}_${view.step}`,
    transformation_id: view.transformation_id,
    event_id: recordId("evt", view.owner, view.seq),
    request_id: view.request_id,
    connection_id: view.owner,
    status: view.error === undefined ? "SUCCESSFUL" : "FAILED",
    error: view.error ?? null,
    logs: view.logs,
    input: data[2 * position] ?? null,
    output: data[2 * position + 1] ?? null,
    created_at: isoTime(seqToMs(view.seq)),
  }));
}

const ofTransformation = (id: string): Selection<"executions"> => ({
  subject: "executions",
  facets: [{ transformation_id: [id] }],
});

export async function listExecutions(
  env: Env,
  access: PayloadAccess,
  transformationId: string,
  page: PageInput,
): Promise<Page<ExecutionRecord>> {
  const { views, next } = await pageOfViews(env, ofTransformation(transformationId), page);
  return pageOf(await executionRecords(env, access, views, "listed"), next, page);
}

export async function findExecution(
  env: Env,
  access: PayloadAccess,
  transformationId: string,
  id: string,
): Promise<ExecutionRecord> {
  const end = id.lastIndexOf("_");
  const key = parseRecordId("exe", id.slice(0, end));
  const only = {
    keys: key ? [{ owner: key.connectionId, seq: key.seq }] : [],
    passes: ({ step }: ExecutionView) => `${step}` === id.slice(end + 1),
  };
  const [record] = await executionRecords(
    env,
    access,
    await allViews(env, { ...ofTransformation(transformationId), only }),
    "whole",
  );
  if (!record) throw notFound("execution", id);
  return record;
}
