// Trying rules on the sample. Nothing is stored or sent.
import { useMutation } from "@tanstack/react-query";
import { FlaskConical } from "lucide-react";
import type { ReactNode } from "react";
import type { TransformationRun } from "../../model/schemas/trials";
import { REDACTED } from "../../model/settings";
import { stringifyJson } from "../../model/syntax/json";
import { useCatalog } from "../api/catalog";
import { ApiError, call } from "../api/client";
import { useCan } from "../api/session";
import { Logs } from "../trace/attempts";
import { Badge } from "../ui/badges";
import { Code } from "../ui/code";
import { Notice, Problem, type Tone } from "../ui/layout";
import { type Draft, ruleOf } from "./drafts";
import type { Sample } from "./sample";

interface TrialProps {
  sample: Sample;
  /** What is being tried. A result is hidden once this changes. */
  subject: unknown;
  run: (input: unknown) => Promise<ReactNode>;
}

export function Trial({ sample, subject, run }: TrialProps): ReactNode {
  const fingerprint = stringifyJson([subject, sample.request?.id]) + sample.edited;
  const trial = useMutation<ReactNode, Error, string>({
    mutationFn: async () => run(sample.read()),
  });
  if (!useCan("control:read")) return null;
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
        {trial.variables === fingerprint && (trial.data ?? <Problem error={trial.error} />)}
      </div>
    </>
  );
}

/** The names of the values that the sample hides, and that rules see whole. */
function redactedNames(value: unknown, name = ""): string[] {
  if (value === REDACTED) return [name];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    redactedNames(inner, Array.isArray(value) ? name : key),
  );
}

function cannotTell(rule: unknown, input: unknown): string | undefined {
  const words = new Set(
    stringifyJson(rule)
      .toLowerCase()
      .split(/[".[\]\\]+/),
  );
  const name = redactedNames(input).find((each) => words.has(each.toLowerCase()));
  return (
    name && `This cannot be tried: the sample hides ${name}. Edit the sample to give it a value.`
  );
}

interface Run {
  request?: unknown;
  console: TransformationRun["console"];
  verdict?: [Tone, string];
}

/** A script that fails is a result too, with what it logged before it failed. */
export async function runScript(body: object): Promise<Run> {
  try {
    return await call<TransformationRun>("PUT", "/transformations/run", body);
  } catch (error) {
    if (!(error instanceof ApiError && error.code === "transformation_failed")) throw error;
    return {
      console: (error.body.console ?? []) as Run["console"],
      verdict: ["bad", error.message],
    };
  }
}

export function RunResult({ run: { request, console, verdict } }: { run: Run }): ReactNode {
  return (
    <>
      {verdict ? (
        <Notice tone={verdict[0]}>{verdict[1]}</Notice>
      ) : (
        <Code label="Result" value={request} />
      )}
      <Logs lines={console} />
    </>
  );
}

/** Takes a request through filters and transforms in turn, as the connection would. */
async function runSteps(steps: Draft[], sample: unknown): Promise<Run> {
  let request = sample;
  const console: Run["console"] = [];
  const end = (tone: Tone, text: string): Run => ({ console, verdict: [tone, text] });
  for (const step of steps) {
    const rule = ruleOf(step);
    const isLast = step === steps.at(-1);
    if (rule.type === "transform") {
      const run = await runScript({ transformation_id: rule.transformation_id, request });
      console.push(...run.console);
      if (run.verdict) return { ...run, console };
      request = run.request;
      continue;
    }
    const { type: _type, ...filter } = rule;
    const unknown = cannotTell(filter, request);
    if (unknown) return end("info", unknown);
    const body = { filter, input: request };
    const { matched } = await call<{ matched: boolean }>("POST", "/filters/test", body);
    if (matched && isLast) return end("good", "It matches, and would go on.");
    if (isLast) return end("warn", "It does not match, and would be ignored.");
    if (!matched) return end("warn", "A filter above ignores it, so it would not get this far.");
  }
  return { request, console };
}

export function StepsTrial({ steps, sample }: { steps: Draft[]; sample: Sample }): ReactNode {
  const versions = useCatalog().transformations.map(({ updated_at }) => updated_at);
  return (
    <Trial
      sample={sample}
      subject={[steps, versions]}
      run={async (input) => <RunResult run={await runSteps(steps, input)} />}
    />
  );
}

interface KeyResult {
  key: string;
  fields: { path: string; found: boolean }[];
}

async function tryKey(draft: Draft, input: unknown): Promise<ReactNode> {
  const unknown = cannotTell(draft.fields ?? draft.key_fields ?? [], input);
  if (unknown) return <Notice>{unknown}</Notice>;
  const { key, fields } = await call<KeyResult>("POST", "/keys/test", {
    rule: ruleOf(draft),
    input,
  });
  return (
    <Notice tone={fields.every(({ found }) => found) ? "good" : "warn"}>
      <div>
        Key <code>{key}</code>
      </div>
      {fields.map(({ path, found }) => (
        <div key={path}>
          <code>{path}</code>{" "}
          <Badge tone={found ? "good" : "warn"}>{found ? "Found" : "Missing"}</Badge>
        </div>
      ))}
    </Notice>
  );
}

export function KeyTrial({ draft, sample }: { draft: Draft; sample: Sample }): ReactNode {
  return <Trial sample={sample} subject={draft} run={(input) => tryKey(draft, input)} />;
}
