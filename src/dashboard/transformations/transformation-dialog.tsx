import type { ReactNode } from "react";
import { useWatch } from "react-hook-form";
import type { Transformation } from "../../model/schemas/transformations";
import { REDACTED } from "../../model/settings";
import { Field, useReadOnly } from "../forms/field";
import { pairsOf, pairsProblem, recordOf } from "../forms/pairs";
import { RecordDialog, type RecordDialogProps } from "../forms/settings-form";
import type { Pair } from "../forms/spec";
import type { Tree } from "../lib/changes";
import { type Sample, SampleCard, useSample } from "../rules/sample";
import { RunResult, runScript, Trial } from "../rules/trials";
import { Notice, Problem } from "../ui/layout";

const TEMPLATE = `addHandler("transform", (request, context) => {
  // request has method, path, query, headers and body.
  return request;
});
`;

type Values = { name: string | null; code: string; env: Pair[] };

const valuesOf = (stored: Transformation | undefined): Values => ({
  name: stored?.name ?? null,
  code: stored?.code ?? TEMPLATE,
  env: pairsOf(stored?.env),
});

const inputOf = (values: Values): Tree => ({ ...values, env: recordOf(values.env) });

function CodeTrial({ stored, sample }: { stored?: Transformation; sample: Sample }): ReactNode {
  const [code, env] = useWatch<Values, ["code", "env"]>({ name: ["code", "env"] });
  // Code that has not been saved could print a stored value, so it is not given any.
  const getsStored = !useReadOnly() && code === stored?.code;
  const withheld = getsStored ? [] : env.filter(([, value]) => value === REDACTED);
  const script = {
    ...(getsStored ? { transformation_id: stored?.id } : { code }),
    env: recordOf(env.filter((pair) => !withheld.includes(pair))),
  };
  const run = async (request: unknown): Promise<ReactNode> =>
    pairsProblem(env) ? (
      <Problem error={pairsProblem(env) ?? null} />
    ) : (
      <>
        {withheld.length > 0 && (
          <Notice tone="warn">
            It ran without {withheld.map(([name]) => name).join(", ")}: stored values go only to
            saved code, tried by a key that may write.
          </Notice>
        )}
        <RunResult run={await runScript({ ...script, request })} />
      </>
    );
  return <Trial sample={sample} subject={script} run={run} />;
}

interface Props extends RecordDialogProps<Transformation> {
  /** The sample of the page beneath, or else the source to take one from. */
  sample?: Sample;
  sourceId?: string;
}

function Editing({ sample, ...dialog }: Props & { sample: Sample }): ReactNode {
  return (
    <RecordDialog
      {...dialog}
      wide
      kind="transformations"
      noun="transformation"
      valuesOf={valuesOf}
      inputOf={inputOf}
    >
      {(stored) => (
        <div className="columns uneven">
          <div className="stack">
            <Field name="name" label="Name" required />
            <Field name="code" label="Code" kind="code" language="javascript" required />
            <Field
              name="env"
              label="Environment"
              kind="pairs"
              hint="Read as context.env. Values are stored as secrets, and never shown again."
            />
            <CodeTrial stored={stored} sample={sample} />
          </div>
          <SampleCard sample={sample} />
        </div>
      )}
    </RecordDialog>
  );
}

function WithOwnSample(props: Props): ReactNode {
  return <Editing {...props} sample={useSample(props.sourceId)} />;
}

export default function TransformationDialog({ sample, ...props }: Props): ReactNode {
  return sample ? <Editing {...props} sample={sample} /> : <WithOwnSample {...props} />;
}
