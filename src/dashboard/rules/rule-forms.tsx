// The fields of each kind of rule.
import type { ReactNode } from "react";
import type { Rule } from "../../model/schemas/rules";
import { Field, Fields } from "../forms/field";
import { pathsProblem } from "../forms/field-paths";
import { type FieldSpec, PERIODS } from "../forms/spec";
import { formatDuration } from "../lib/format";
import { type Draft, filterProblem, ruleOf } from "./drafts";
import { type RuleOf, type RuleType, retrySchedule, retrySummary } from "./rule-kinds";
import type { Sample } from "./sample";
import { TransformForm } from "./transform-form";
import { KeyTrial, StepsTrial } from "./trials";

export interface RuleFormProps {
  /** The rule's path in the form, such as rules.2. */
  name: string;
  draft: Draft;
  /** The filters and transforms up to and including this rule. */
  steps: Draft[];
  sample: Sample;
}

export const PATHS_FIELD = {
  kind: "lineList",
  hint: "One on each line, such as body.id, body.items[*].sku or headers.x-request-id",
  validate: pathsProblem,
} as const;

const DEDUP_FIELDS: FieldSpec[] = [
  { name: "window", label: "Window", kind: "duration", required: true },
  {
    name: "compare",
    label: "Compare",
    kind: "select",
    options: [
      ["body", "The whole body"],
      ["include_fields", "Only these fields"],
      ["exclude_fields", "The body, except these fields"],
    ],
  },
];

const RETRY_FIELDS: FieldSpec[] = [
  {
    name: "strategy",
    label: "Strategy",
    kind: "select",
    options: [
      ["exponential", "Exponential: each wait doubles"],
      ["linear", "Linear: the same wait"],
    ],
  },
  { name: "interval", label: "First wait", kind: "duration", placeholder: "1" },
  { name: "count", label: "Retries", kind: "number", required: true },
  {
    name: "response_status_codes",
    label: "On these statuses",
    kind: "list",
    placeholder: "Any failure",
    hint: "Such as 429, 500-599, !501",
  },
];

const FAIR_FIELDS: FieldSpec[] = [
  { name: "rate_limit", label: "Deliveries of one key", kind: "number", placeholder: "No limit" },
  { name: "rate_limit_period", label: "Per", kind: "select", options: PERIODS },
  {
    name: "max_concurrency",
    label: "Open at once for one key",
    kind: "number",
    placeholder: "No limit",
  },
];

const FILTER_HINT = (
  <>
    Match on body, headers, query, path or method. Operators:{" "}
    <code>
      $eq $neq $gt $gte $lt $lte $in $nin $contains $starts_with $ends_with $regex $exists $and $or
      $not
    </code>
  </>
);

function Schedule({ rule }: { rule: Rule }): ReactNode {
  const retry = rule as RuleOf<"retry">;
  const schedule = retrySchedule(retry);
  if (schedule.length === 0) return <p className="muted">The first failure is final.</p>;
  return (
    <>
      <p>
        <b>{retrySummary(retry)}.</b>{" "}
        <span className="muted">
          Times are since the first failure. Jitter adds up to 10%, and a longer Retry-After wins.
        </span>
      </p>
      <ol className="schedule" aria-label="Retry schedule">
        {schedule.map(({ wait, elapsed }) => (
          <li key={elapsed} title={`After a wait of ${formatDuration(wait)}`}>
            {formatDuration(elapsed)}
          </li>
        ))}
      </ol>
    </>
  );
}

export const RULE_FORMS: Record<RuleType, (props: RuleFormProps) => ReactNode> = {
  deduplicate: ({ name, draft, sample }) => (
    <>
      <div className="pair">
        <Fields under={name} of={DEDUP_FIELDS} />
      </div>
      {draft.compare !== "body" && (
        <Field
          {...PATHS_FIELD}
          name={`${name}.fields`}
          apiPath={`${name}.${draft.compare}`}
          label="Fields"
          required
        />
      )}
      <KeyTrial draft={draft} sample={sample} />
    </>
  ),
  transform: TransformForm,
  filter: ({ name, steps, sample }) => (
    <>
      <Field
        name={`${name}.pattern`}
        apiPath={name}
        label="Filter"
        kind="code"
        language="json"
        hint={FILTER_HINT}
        validate={filterProblem}
        required
      />
      <StepsTrial steps={steps} sample={sample} />
    </>
  ),
  delay: ({ name }) => (
    <Field name={`${name}.delay`} label="Delay from receipt" kind="duration" required />
  ),
  order: ({ name, draft, sample }) => (
    <>
      <Field
        {...PATHS_FIELD}
        name={`${name}.key_fields`}
        label="Key fields"
        placeholder="None orders the whole connection"
      />
      <KeyTrial draft={draft} sample={sample} />
    </>
  ),
  fair: ({ name, draft, sample }) => (
    <>
      <Field {...PATHS_FIELD} name={`${name}.key_fields`} label="Key fields" required />
      <div className="pair">
        <Fields under={name} of={FAIR_FIELDS} />
      </div>
      <KeyTrial draft={draft} sample={sample} />
    </>
  ),
  retry: ({ name, draft }) => (
    <>
      <div className="pair">
        <Fields under={name} of={RETRY_FIELDS} />
      </div>
      <Schedule rule={ruleOf(draft)} />
    </>
  ),
};
