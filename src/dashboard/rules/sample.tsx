import type { UseMutationResult } from "@tanstack/react-query";
import { useMutation } from "@tanstack/react-query";
import { FlaskConical } from "lucide-react";
import { type ReactNode, useMemo, useState } from "react";
import { Link } from "wouter";
import type { RequestPage, RequestRecord } from "../../model/history";
import { parseJson, stringifyJson } from "../../model/json";
import { withQuery } from "../api/client";
import { useApi } from "../api/queries";
import { Time } from "../ui/badges";
import { Code, Editor } from "../ui/code";
import { Card, Problem } from "../ui/layout";

const STAND_IN = {
  method: "POST",
  path: "/",
  query: {},
  headers: {},
  body: { id: "evt_1", type: "order.created" },
};

/** What rules are tried on: the latest real request, or the user's edit of it. */
export interface Sample {
  request: RequestRecord | undefined;
  loading: boolean;
  envelope: unknown;
  edited: string | null;
  edit: (text: string | null) => void;
  /** Throws if the edit is not JSON. */
  read: () => unknown;
}

/** Without a source, the latest request of any. */
export function useSample(sourceId: string | undefined): Sample {
  const [edited, edit] = useState<string | null>(null);
  const latest = useApi<RequestPage>(
    withQuery("/requests", { source_id: sourceId, status: "accepted", limit: 1 }),
    {
      fixed: true,
    },
  );
  const id = latest.data?.models[0]?.id;
  const { data: request, isLoading } = useApi<RequestRecord>(id ? `/requests/${id}` : null, {
    fixed: true,
  });
  const envelope = useMemo(() => {
    if (!request?.data) return STAND_IN;
    const { method, path, parsed_query: query, headers, body, body_encoding } = request.data;
    return { method, path, query, body, headers, body_encoding: body_encoding ?? undefined };
  }, [request]);
  const read = (): unknown => (edited === null ? envelope : parseJson(edited));
  return { request, loading: latest.isLoading || isLoading, envelope, edited, edit, read };
}

export function SampleCard({
  sample: { request, envelope, edited, edit },
}: {
  sample: Sample;
}): ReactNode {
  const lead = request ? (
    <>
      The <Link href={`/requests/${request.id}`}>latest request</Link>, of{" "}
      <Time at={request.created_at} />.
    </>
  ) : (
    "A stand-in, until a request arrives."
  );
  const toggle = (
    <button
      type="button"
      className="small"
      onClick={() => edit(edited === null ? stringifyJson(envelope, 2) : null)}
    >
      {edited === null ? "Edit sample" : "Reset"}
    </button>
  );
  return (
    <div className="sticky">
      <Card title="Sample" lead={lead} actions={toggle}>
        {edited === null ? (
          <Code label="Sample" value={envelope} />
        ) : (
          <Editor label="Sample" language="json" value={edited} onChange={edit} />
        )}
      </Card>
    </div>
  );
}

interface TrialProps<Result> {
  sample: Sample;
  /** What is being tried. A result is hidden once this changes. */
  subject: unknown;
  run: (input: unknown) => Promise<Result>;
  children: (result: Result) => ReactNode;
}

export function Trial<Result>({ sample, subject, run, children }: TrialProps<Result>): ReactNode {
  const fingerprint = stringifyJson([subject, sample.request?.id]) + sample.edited;
  const trial: UseMutationResult<Result, Error, string> = useMutation({
    mutationFn: async () => run(sample.read()),
  });
  return (
    <>
      <div className="row">
        <button
          type="button"
          className="small"
          disabled={sample.loading}
          onClick={() => trial.mutate(fingerprint)}
        >
          <FlaskConical /> Try on the sample
        </button>
      </div>
      <div className="stack" aria-live="polite">
        {trial.variables === fingerprint &&
          (trial.isSuccess ? children(trial.data) : <Problem error={trial.error} />)}
      </div>
    </>
  );
}
