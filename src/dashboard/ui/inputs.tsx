// Controls that work without a form. A form's fields are in ../forms.
import { type ReactNode, type SelectHTMLAttributes, useId } from "react";

export type Option = readonly [value: string, label: string];

export const optionsOf = (records: { id: string; name: string }[]): Option[] =>
  records.map(({ id, name }) => [id, name]);

interface SelectProps extends Omit<SelectHTMLAttributes<HTMLSelectElement>, "onChange"> {
  value: string;
  options: readonly Option[];
  onChange: (value: string) => void;
}

/** A value that is not among the options, from a link say, becomes one. */
export function Select({ options, onChange, ...select }: SelectProps): ReactNode {
  const listed = options.some(([value]) => value === select.value);
  return (
    <select {...select} onChange={(event) => onChange(event.target.value)}>
      {(listed ? options : [...options, [select.value, select.value]]).map(([value, label]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
}

interface CheckboxProps {
  label: string;
  hint?: ReactNode;
  value: boolean;
  disabled?: boolean;
  onChange: (value: boolean) => void;
}

export function Checkbox({ label, hint, value, disabled, onChange }: CheckboxProps): ReactNode {
  const id = useId();
  return (
    <div className="check">
      <input
        id={id}
        type="checkbox"
        checked={value}
        disabled={disabled}
        aria-describedby={hint ? `${id}-hint` : undefined}
        onChange={(event) => onChange(event.target.checked)}
      />
      <label htmlFor={id}>{label}</label>
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}
