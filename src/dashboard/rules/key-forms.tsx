import { type ReactNode, useState } from "react";
import type { DeduplicateRule, OrderRule } from "../../model/rules";
import { call } from "../api/client";
import { type Binding, binder } from "../lib/draft";
import { Badge } from "../ui/badges";
import { DurationField, LinesField, type Option, SelectField } from "../ui/fields";
import { Notice } from "../ui/layout";
import { type Sample, Trial } from "./sample";

interface KeyTrial {
  key: string;
  fields: { path: string; found: boolean }[];
}

type Props<Rule> = Binding<Rule> & { sample: Sample };

function PathsField({
  label,
  value,
  onChange,
}: Binding<string[] | undefined> & { label: string }): ReactNode {
  const [text, setText] = useState(value?.join("\n") ?? "");
  const change = (next: string): void => {
    setText(next);
    const paths = next
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
    onChange(paths.length ? paths : undefined);
  };
  return (
    <LinesField
      label={label}
      hint="One on each line, such as body.id, body.items[*].sku or headers.x-request-id"
      value={text}
      onChange={change}
    />
  );
}

function KeyResult({
  rule,
  sample,
}: {
  rule: DeduplicateRule | OrderRule;
  sample: Sample;
}): ReactNode {
  return (
    <Trial
      sample={sample}
      subject={rule}
      run={(input) => call<KeyTrial>("POST", "/keys/test", { rule, input })}
    >
      {({ key, fields }) => (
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
      )}
    </Trial>
  );
}

type Mode = "body" | "include_fields" | "exclude_fields";

const MODES: Option<Mode>[] = [
  ["body", "The whole body"],
  ["include_fields", "Only these fields"],
  ["exclude_fields", "The body, except these fields"],
];

export function DeduplicateForm({
  value: rule,
  onChange,
  sample,
}: Props<DeduplicateRule>): ReactNode {
  const [mode, setMode] = useState<Mode>(
    rule.include_fields?.length
      ? "include_fields"
      : rule.exclude_fields?.length
        ? "exclude_fields"
        : "body",
  );
  const bind = binder({ value: rule, onChange });
  const changeMode = (next: Mode): void => {
    const fields = mode === "body" ? undefined : rule[mode];
    setMode(next);
    onChange({ type: rule.type, window: rule.window, ...(next !== "body" && { [next]: fields }) });
  };
  return (
    <>
      <div className="pair">
        <DurationField label="Window" {...bind("window")} />
        <SelectField label="Compare" options={MODES} value={mode} onChange={changeMode} />
      </div>
      {mode !== "body" && <PathsField label="Fields" {...bind(mode)} />}
      <KeyResult rule={rule} sample={sample} />
    </>
  );
}

export function OrderForm({ sample, ...binding }: Props<OrderRule>): ReactNode {
  return (
    <>
      <PathsField
        label="Key fields (none orders the whole connection)"
        {...binder(binding)("key_fields")}
      />
      <KeyResult rule={binding.value} sample={sample} />
    </>
  );
}
