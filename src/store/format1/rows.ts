// The rows of format 1, and the records that they become. A facet was a JSON array.
import type { Env } from "../../env";
import type { Entry, Payload } from "../../model/rpc/log-entry";
import { itemOfEntry } from "../log/entries";
import type { OwnedItem } from "../records/additions";
import { type Execution, transformedItem } from "../records/execution";
import type { Delivery, StoredEvent } from "../records/types";
import type { format1Attempts, format1Events, format1Executions, format1Requests } from "./schema";

export interface Format1Rows {
  requests: (typeof format1Requests.$inferSelect)[];
  events: (typeof format1Events.$inferSelect)[];
  attempts: (typeof format1Attempts.$inferSelect)[];
  executions: (typeof format1Executions.$inferSelect)[];
}

/** Stands in for a payload that an erasure was wiping, or whose pack is gone. */
const NO_HEAD = JSON.stringify({
  method: "POST",
  path: "/",
  query: "",
  headers: {},
  form: "omitted",
});

/** Fills in the payloads that were moved to packs: `pack` is `key:offset:length` of a JSON line. */
export async function unpack(env: Env, requests: Format1Rows["requests"]): Promise<void> {
  const packed = requests.flatMap((row) => {
    const [key = "", offset, length] = row.pack?.split(":") ?? [];
    return key ? { row, key, start: Number(offset), end: Number(offset) + Number(length) } : [];
  });
  for (const [key, lines] of Map.groupBy(packed, ({ key }) => key)) {
    const bytes = Buffer.from(
      (await (await env.BUCKET.get(key))?.arrayBuffer()) ?? new ArrayBuffer(0),
    );
    for (const { row, start, end } of lines) {
      const line = bytes.toString("utf8", start, end).trim();
      [row.head, row.body] = line ? JSON.parse(line) : [NO_HEAD, ""];
    }
  }
}

const withoutNulls = <Shape>(fields: object): Shape =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null)) as Shape;

export function itemsOfRows(rows: Format1Rows): {
  requests: OwnedItem<"requests">[];
  deliveries: OwnedItem<"deliveries">[];
  executions: OwnedItem<"executions">[];
} {
  const ids = new Map(rows.requests.map(({ seq, id }) => [seq, id]));
  const attempts = Map.groupBy(rows.attempts, (row) => row.connection_id + row.event_seq);
  const deliveries = new Map<string, { owner: string; record: Delivery }>();
  for (const row of rows.events.toSorted((a, b) => a.seq - b.seq)) {
    const [status, response_status, error_code, retry_kind, ignored_reason] = JSON.parse(row.facet);
    const { connection_id: owner, seq, request_seq, stamp, origin_seq, parent_seq } = row;
    const { next_attempt_at, failure_message, duplicate_of_seq, payload_seq, operation_id } = row;
    if (!ids.has(request_seq)) continue;
    const event = withoutNulls<StoredEvent>({
      ...{ seq, request_seq, status, stamp, response_status, error_code, failure_message },
      ...{ ignored_reason, duplicate_of_seq, next_attempt_at, payload_seq, origin_seq, parent_seq },
      ...{ retry_kind, operation_id, request_id: ids.get(request_seq) },
      attempts: (attempts.get(owner + seq) ?? [])
        .sort((a, b) => a.seq - b.seq)
        .map(({ seq, number, facet, latency, response_status, error_code, method, url, body }) => {
          const trigger = JSON.parse(facet)[1];
          return withoutNulls({
            seq,
            number,
            trigger,
            latency,
            response_status,
            error_code,
            method,
            url,
            body,
          });
        }),
    });
    const origin = origin_seq ?? seq;
    const delivery = deliveries.get(owner + origin) ?? {
      owner,
      record: { seq: origin, events: [] },
    };
    deliveries.set(owner + origin, delivery);
    delivery.record.events.push(event);
  }

  const executions = rows.executions
    .filter(({ request_seq }) => ids.has(request_seq))
    .sort((a, b) => a.step - b.step)
    .map(({ head, body, size, object_key, error, logs, ...row }): Execution => {
      const output: Payload | null = head === null ? null : { head, body, size, object_key };
      return { ...row, error: error ?? undefined, logs: JSON.parse(logs), output };
    });
  return {
    requests: rows.requests.map((row) => ({
      owner: row.source_id,
      ...itemOfEntry(row as Entry, row.seq),
    })),
    deliveries: [...deliveries.values()],
    executions: [...Map.groupBy(executions, (run) => run.connection_id + run.seq).values()].map(
      (steps) => {
        const { connection_id, request_seq } = steps[0] as Execution;
        return { owner: connection_id, ...transformedItem(steps, ids.get(request_seq) as string) };
      },
    ),
  };
}
