import type { ReactNode } from "react";
import { REDACTED } from "../../model/settings";
import type { Transformation } from "../../model/transformations";
import { save } from "../api/catalog";
import { useAction } from "../api/queries";
import { useDraft } from "../lib/draft";
import { type Sample, SampleCard, Trial } from "../rules/sample";
import { Editor } from "../ui/code";
import { FormDialog } from "../ui/dialog";
import { LinesField, TextField } from "../ui/fields";
import { RunResult, runTransformation } from "./run";

const TEMPLATE = `addHandler("transform", (request, context) => {
  // request has method, path, query, headers and body.
  return request;
});
`;

const envText = (env: Record<string, string>): string =>
  Object.entries(env)
    .map(([name, value]) => `${name}=${value}`)
    .join("\n");

function envEntries(text: string): [name: string, value: string][] {
  return text
    .split("\n")
    .filter((line) => line.trim())
    .map((line) => {
      const sign = line.indexOf("=");
      if (sign < 1) throw new Error("Each line of the environment must be NAME=value.");
      return [line.slice(0, sign).trim(), line.slice(sign + 1)];
    });
}

interface Props {
  transformation?: Transformation;
  sample: Sample;
  onClose: () => void;
  onSaved?: (transformation: Transformation) => void;
}

export function TransformationDialog({
  transformation,
  sample,
  onClose,
  onSaved,
}: Props): ReactNode {
  const stored = {
    name: transformation?.name ?? "",
    code: transformation?.code ?? TEMPLATE,
    env: envText(transformation?.env ?? {}),
  };
  const [{ name, code, env }, bind] = useDraft(stored);
  const action = useAction(
    async () =>
      save<Transformation>("transformations", transformation?.id, {
        name,
        code,
        env: Object.fromEntries(envEntries(env)),
      }).then(onSaved),
    { done: "Transformation saved", onDone: onClose, inline: true },
  );
  const run = (request: unknown) =>
    transformation && code === stored.code && env === stored.env
      ? runTransformation({ transformation_id: transformation.id, request })
      : runTransformation({
          code,
          env: Object.fromEntries(envEntries(env).filter(([, value]) => value !== REDACTED)),
          request,
        });
  return (
    <FormDialog
      wide
      title={transformation ? "Edit transformation" : "New transformation"}
      submit="Save transformation"
      action={action}
      onClose={onClose}
    >
      <div className="columns uneven">
        <div className="stack">
          <TextField label="Name" required {...bind("name")} />
          <Editor label="Code" language="javascript" {...bind("code")} />
          <LinesField
            label="Environment"
            placeholder="NAME=value"
            hint="Read as context.env. A [redacted] value is kept on saving, but a trial of edited code runs without it."
            {...bind("env")}
          />
          <Trial sample={sample} subject={[code, env]} run={run}>
            {(result) => <RunResult run={result} />}
          </Trial>
        </div>
        <SampleCard sample={sample} />
      </div>
    </FormDialog>
  );
}
