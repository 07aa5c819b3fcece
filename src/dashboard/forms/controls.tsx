// One control for each kind of field. Those that parse text keep the text as it was typed.
import { type ReactNode, useState } from "react";
import { REDACTED } from "../../model/settings";
import { DURATION_UNITS, splitList } from "../lib/format";
import { Editor } from "../ui/code";
import { Checkbox, type Option, Select } from "../ui/inputs";
import { Pairs } from "./pairs";
import { type ControlProps, type FieldKind, type FieldValues, STORED } from "./spec";

function textInput(
  { spec, value, onChange, input }: ControlProps<string>,
  { type = "text", multiline = false } = {},
): ReactNode {
  const shared = { ...input, spellCheck: false, value: value ?? "" };
  return multiline ? (
    <textarea {...shared} rows={3} onChange={({ target }) => onChange(target.value || null)} />
  ) : (
    <input
      {...shared}
      type={type}
      autoComplete={spec.autoComplete ?? (type === "password" ? "new-password" : "off")}
      onChange={({ target }) => onChange(target.value || null)}
    />
  );
}

/** A stored secret stays "[redacted]", which keeps it, until another is typed. */
function Secret({ spec, value, onChange, input }: ControlProps<string>): ReactNode {
  const [stored] = useState(value === REDACTED);
  const kept = value === REDACTED;
  return textInput(
    {
      spec,
      input: kept ? { ...input, placeholder: STORED } : input,
      value: kept ? null : value,
      onChange: (text) => onChange(text ?? (stored ? REDACTED : null)),
    },
    { type: "password", multiline: spec.multiline },
  );
}

/** NaN unless all of the text is a number. */
const parseNumber = (text: string | null): number | null =>
  text?.trim() ? Number(/^\s*-?(\d+\.?\d*|\.\d+)\s*$/.exec(text)?.[0]) : null;

function NumberInput({ value, onChange, ...rest }: ControlProps<number>): ReactNode {
  const [text, setText] = useState(value === null ? null : `${value}`);
  const change = (next: string | null): void => {
    setText(next);
    onChange(parseNumber(next));
  };
  return textInput({ ...rest, value: text, onChange: change });
}

const UNITS = Object.entries(DURATION_UNITS);
const UNIT_OPTIONS = UNITS.map(([name, size]): Option => [`${size}`, name]).reverse();

function Duration({ value, onChange, ...rest }: ControlProps<number>): ReactNode {
  const [unit, setUnit] = useState<number>(
    UNITS.find(([, size]) => value && value % size === 0)?.[1] ?? DURATION_UNITS.s,
  );
  const [text, setText] = useState(value === null ? null : `${value / unit}`);
  const change = (nextText: string | null, nextUnit: number): void => {
    setText(nextText);
    setUnit(nextUnit);
    const amount = parseNumber(nextText);
    onChange(amount && Math.round(amount * nextUnit));
  };
  return (
    <div className="joined">
      {textInput({ ...rest, value: text, onChange: (next) => change(next, unit) })}
      <Select
        aria-label={`${rest.spec.label} unit`}
        disabled={rest.input.disabled}
        options={UNIT_OPTIONS}
        value={`${unit}`}
        onChange={(next) => change(text, Number(next))}
      />
    </div>
  );
}

function List({ value, onChange, ...rest }: ControlProps<string[]>): ReactNode {
  const multiline = rest.spec.kind === "lineList";
  const [text, setText] = useState(value?.join(multiline ? "\n" : ", ") ?? null);
  const change = (next: string | null): void => {
    setText(next);
    const items = splitList(next ?? "", multiline ? "\n" : ",");
    onChange(items.length ? items : null);
  };
  return textInput({ ...rest, value: text, onChange: change }, { multiline });
}

function localTime(time: string): string {
  const date = new Date(time);
  const offset = date.getTimezoneOffset() * DURATION_UNITS.min;
  return new Date(date.getTime() - offset).toJSON()?.slice(0, 19) ?? "";
}

function Time({ value, onChange, input }: ControlProps<string>): ReactNode {
  return (
    <input
      {...input}
      type="datetime-local"
      step={1}
      defaultValue={value ? localTime(value) : ""}
      // A half-filled time reads as empty, and must not be taken for none.
      onBlur={({ target }) => target.validity.badInput && onChange("incomplete")}
      onChange={({ target }) => onChange(target.value ? new Date(target.value).toJSON() : null)}
    />
  );
}

function Choose({ spec, value, onChange, input }: ControlProps<string>): ReactNode {
  const pick = (next: string): void => {
    onChange(next || null);
    spec.onPick?.(next);
  };
  const options = (spec.options ?? []).map(([option, label]): Option => [option, label]);
  return <Select {...input} options={options} value={value ?? ""} onChange={pick} />;
}

function Check({ spec, value, onChange, input }: ControlProps<boolean>): ReactNode {
  const inverted = spec.inverted ?? false;
  return (
    <Checkbox
      label={spec.label}
      hint={spec.hint}
      disabled={input.disabled}
      value={Boolean(value) !== inverted}
      onChange={(on) => onChange(on !== inverted)}
    />
  );
}

function Checks({ spec, value, onChange, input }: ControlProps<string[]>): ReactNode {
  const toggle = (option: string, on: boolean): void => {
    const next = [...(value ?? []).filter((other) => other !== option), ...(on ? [option] : [])];
    onChange(next.length ? next : null);
  };
  return spec.options?.map(([option, label, hint]) => (
    <Checkbox
      key={option}
      label={label}
      hint={hint}
      disabled={input.disabled}
      value={value?.includes(option) ?? false}
      onChange={(on) => toggle(option, on)}
    />
  ));
}

function CodeInput({ spec, value, onChange, input }: ControlProps<string>): ReactNode {
  return (
    <Editor
      label={spec.label}
      language={spec.language ?? "text"}
      value={value ?? ""}
      onChange={input.disabled ? undefined : (text) => onChange(text || null)}
    />
  );
}

export const CONTROLS: {
  [Kind in FieldKind]: (props: ControlProps<FieldValues[Kind]>) => ReactNode;
} = {
  text: (props) => textInput(props),
  lines: (props) => textInput(props, { multiline: true }),
  secret: Secret,
  code: CodeInput,
  select: Choose,
  time: Time,
  number: NumberInput,
  duration: Duration,
  check: Check,
  checks: Checks,
  list: List,
  lineList: List,
  pairs: Pairs,
};
