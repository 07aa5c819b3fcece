import { type InputHTMLAttributes, type ReactNode, useId, useState } from "react";
import type { Binding } from "../lib/draft";
import { DURATION_UNITS } from "../lib/format";

interface Labelled {
  label: string;
  hint?: ReactNode;
}
type InputProps = Labelled & Omit<InputHTMLAttributes<HTMLInputElement>, "value" | "onChange">;
export type Option<Value extends string = string> = readonly [value: Value, label: string];

function Field(
  props: Labelled & { children: (ids: { id: string; "aria-describedby"?: string }) => ReactNode },
) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{props.label}</label>
      {props.children({ id, "aria-describedby": props.hint ? `${id}-hint` : undefined })}
      {props.hint && <small id={`${id}-hint`}>{props.hint}</small>}
    </div>
  );
}

export function TextField({
  label,
  hint,
  onChange,
  ...input
}: InputProps & Binding<string>): ReactNode {
  return (
    <Field label={label} hint={hint}>
      {(ids) => (
        <input
          {...ids}
          autoComplete="off"
          spellCheck={false}
          {...input}
          onChange={(e) => onChange(e.target.value)}
        />
      )}
    </Field>
  );
}

/** An empty field is NaN. */
export function NumberField({
  value,
  onChange,
  ...field
}: InputProps & Binding<number>): ReactNode {
  const text = Number.isNaN(value) ? "" : `${value}`;
  return (
    <TextField
      type="number"
      required
      {...field}
      value={text}
      onChange={(next) => onChange(parseFloat(next))}
    />
  );
}

export function LinesField(
  props: Labelled & Binding<string> & { placeholder?: string },
): ReactNode {
  const { label, hint, onChange, ...area } = props;
  return (
    <Field label={label} hint={hint}>
      {(ids) => (
        <textarea
          {...ids}
          {...area}
          rows={3}
          spellCheck={false}
          onChange={(e) => onChange(e.target.value)}
        />
      )}
    </Field>
  );
}

type SelectProps<Value extends string> = Binding<Value> & {
  options: readonly Option<Value>[];
  required?: boolean;
  disabled?: boolean;
  "aria-label"?: string;
};

/** A value that is not among the options, from a link say, becomes one. */
export function Select<Value extends string>({
  options,
  onChange,
  ...select
}: SelectProps<Value>): ReactNode {
  const listed = options.some(([value]) => value === select.value);
  return (
    <select {...select} onChange={(event) => onChange(event.target.value as Value)}>
      {(listed ? options : [...options, [select.value, select.value]]).map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function SelectField<Value extends string>({
  label,
  hint,
  ...select
}: Labelled & SelectProps<Value>): ReactNode {
  return (
    <Field label={label} hint={hint}>
      {(ids) => <Select {...ids} {...select} />}
    </Field>
  );
}

export function CheckField({
  label,
  hint,
  value,
  onChange,
}: Labelled & Binding<boolean>): ReactNode {
  const id = useId();
  return (
    <div className="check">
      <input
        id={id}
        type="checkbox"
        checked={value}
        aria-describedby={hint ? `${id}-hint` : undefined}
        onChange={(event) => onChange(event.target.checked)}
      />
      <label htmlFor={id}>{label}</label>
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

const UNITS = Object.entries(DURATION_UNITS);
const UNIT_OPTIONS = UNITS.map(([name, size]): Option => [`${size}`, name]).reverse();

/** Milliseconds, edited as an amount and a unit. */
export function DurationField({
  label,
  hint,
  value,
  onChange,
}: Labelled & Binding<number>): ReactNode {
  const [unit, setUnit] = useState<number>(
    UNITS.find(([, size]) => value > 0 && value % size === 0)?.[1] ?? 1000,
  );
  const [amount, setAmount] = useState(`${value / unit}`);
  const change = (nextAmount: string, nextUnit: number): void => {
    setAmount(nextAmount);
    setUnit(nextUnit);
    onChange(Math.round(Number(nextAmount) * nextUnit));
  };
  return (
    <Field label={label} hint={hint}>
      {(ids) => (
        <div className="joined">
          <input
            {...ids}
            type="number"
            required
            min={0}
            step="any"
            value={amount}
            onChange={(e) => change(e.target.value, unit)}
          />
          <Select
            aria-label={`${label} unit`}
            options={UNIT_OPTIONS}
            value={`${unit}`}
            onChange={(next) => change(amount, Number(next))}
          />
        </div>
      )}
    </Field>
  );
}
