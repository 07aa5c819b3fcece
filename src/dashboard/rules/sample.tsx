import { type ReactNode, useMemo, useState } from "react";
import { Link } from "wouter";
import type { RequestPage, RequestRecord } from "../../model/schemas/history";
import { parseJson, stringifyJson } from "../../model/syntax/json";
import { withQuery } from "../api/client";
import { useApi } from "../api/queries";
import { useCan } from "../api/session";
import { Time } from "../ui/badges";
import { Code, Editor } from "../ui/code";
import { Card } from "../ui/layout";

const STAND_IN = {
  method: "POST",
  path: "/",
  query: {},
  headers: {},
  body: { id: "evt_1", type: "order.created" },
};

/** What rules are tried on: a real request of the source, or the user's edit of it. */
export interface Sample {
  request: RequestRecord | undefined;
  loading: boolean;
  envelope: unknown;
  edited: string | null;
  edit: (text: string | null) => void;
  /** Set when a newer request has arrived. The sample never changes under a trial by itself. */
  takeNewer: (() => void) | null;
  /** Throws if the edit is not JSON. */
  read: () => unknown;
}

/** Without a source, the latest request of any. */
export function useSample(source_id: string | undefined): Sample {
  const start = { source_id, id: undefined as string | undefined, edited: null as string | null };
  const [kept, setKept] = useState(start);
  const { id, edited } = kept.source_id === source_id ? kept : start;
  const mayRead = useCan("control:read");
  const latest = useApi<RequestPage>(
    mayRead ? withQuery("/requests", { source_id, status: "accepted", limit: 1 }) : null,
    { every: 3000 },
  );
  const latestId = latest.data?.models[0]?.id;
  if (latestId && !id && edited === null) setKept({ ...start, id: latestId });
  const { data: request, error } = useApi<RequestRecord>(id ? `/requests/${id}` : null);
  const envelope = useMemo(() => {
    if (!request?.data) return STAND_IN;
    const { method, path, parsed_query: query, headers, body, body_encoding } = request.data;
    return { method, path, query, body, headers, body_encoding: body_encoding ?? undefined };
  }, [request]);
  return {
    request,
    loading: mayRead && (id ? !request && !error : !latest.data && !latest.error),
    envelope,
    edited,
    edit: (text) => setKept({ source_id, id, edited: text }),
    takeNewer: latestId && latestId !== id ? () => setKept({ ...start, id: latestId }) : null,
    read: () => (edited === null ? envelope : parseJson(edited)),
  };
}

export function SampleCard({ sample }: { sample: Sample }): ReactNode {
  const { request, envelope, edited, edit, takeNewer } = sample;
  const lead = request ? (
    <>
      A <Link href={`/requests/${request.id}`}>request</Link> of <Time at={request.created_at} />.
    </>
  ) : (
    "A stand-in for a real request."
  );
  const actions = (
    <>
      {takeNewer && (
        <button type="button" className="small" onClick={takeNewer}>
          Use the newest
        </button>
      )}
      <button
        type="button"
        className="small"
        onClick={() => edit(edited === null ? stringifyJson(envelope, 2) : null)}
      >
        {edited === null ? "Edit sample" : "Reset"}
      </button>
    </>
  );
  return (
    <div className="sticky">
      <Card title="Sample" lead={lead} actions={actions}>
        {edited === null ? (
          <Code label="Sample" value={envelope} />
        ) : (
          <Editor label="Sample" language="json" value={edited} onChange={edit} />
        )}
      </Card>
    </div>
  );
}
