import { createContext, type ReactNode, use, useEffect, useId, useRef, useState } from "react";
import { useController, useFormContext } from "react-hook-form";
import { Checkbox } from "../ui/inputs";
import { CONTROLS } from "./controls";
import { pairsProblem } from "./pairs";
import type { ControlProps, FieldSpec, Pair } from "./spec";

export interface FormScope {
  readOnly: boolean;
  /** The fields on screen, by which a refusal finds its place. */
  fields: Set<{ current: FieldSpec }>;
}

export const FormScopeContext = createContext<FormScope>({ readOnly: false, fields: new Set() });

export const useReadOnly = (): boolean => use(FormScopeContext).readOnly;

function problemOf(spec: FieldSpec, value: unknown): string | undefined {
  const { label, kind, required } = spec;
  if (value === null || value === "" || (Array.isArray(value) && value.length === 0))
    return required ? `${label} is required.` : undefined;
  if (Number.isNaN(value)) return `${label} must be a number.`;
  if (kind === "time" && Number.isNaN(Date.parse(value as string)))
    return `${label} needs a whole date and time.`;
  if (kind === "pairs") return pairsProblem(value as Pair[]);
  return spec.validate?.(value as never);
}

export function Field(spec: FieldSpec): ReactNode {
  const { name, label, kind = "text", hint, placeholder, required } = spec;
  const id = useId();
  const { readOnly, fields } = use(FormScopeContext);
  const latest = useRef(spec);
  latest.current = spec;
  useEffect(() => {
    fields.add(latest);
    return () => void fields.delete(latest);
  }, [fields]);
  const { field, fieldState } = useController({
    name,
    rules: { validate: (value) => problemOf(latest.current, value ?? null) },
  });
  const error = fieldState.error?.message;
  const Control = CONTROLS[kind] as (props: ControlProps<unknown>) => ReactNode;
  const notes = [error && `${id}-error`, hint && `${id}-hint`].filter(Boolean).join(" ");
  const isGroup = kind === "checks" || kind === "pairs";
  const Wrapper = isGroup ? "fieldset" : "div";
  return (
    <Wrapper className={error ? "field invalid" : "field"}>
      {isGroup && <legend>{label}</legend>}
      {!isGroup && kind !== "check" && kind !== "code" && <label htmlFor={id}>{label}</label>}
      <Control
        spec={spec}
        value={field.value ?? null}
        onChange={field.onChange}
        input={{
          id,
          placeholder,
          disabled: readOnly,
          "aria-required": required,
          "aria-invalid": Boolean(error),
          "aria-describedby": notes || undefined,
        }}
      />
      {error && (
        <small id={`${id}-error`} className="field-error" role="alert">
          {error}
        </small>
      )}
      {hint && kind !== "check" && <small id={`${id}-hint`}>{hint}</small>}
    </Wrapper>
  );
}

/** A table of fields, whose names are relative to `under`. */
export function Fields({ of, under }: { of: readonly FieldSpec[]; under: string }): ReactNode {
  return of.map((spec) => <Field key={spec.name} {...spec} name={`${under}.${spec.name}`} />);
}

/** The values that a table starts with: each choice at its first option, and the rest empty. */
export const blankValues = (specs: readonly FieldSpec[]): Record<string, string | null> =>
  Object.fromEntries(specs.map(({ name, options }) => [name, options?.[0]?.[0] || null]));

interface OptionalProps {
  name: string;
  label: string;
  hint?: string;
  /** The value when it is turned on. Off is null. */
  on: unknown;
  children: ReactNode;
}

/** A setting that can be off, and the fields that it has when it is on. */
export function Optional({ name, label, hint, on, children }: OptionalProps): ReactNode {
  const { getValues, setValue } = useFormContext();
  const [shown, setShown] = useState((getValues(name) ?? null) !== null);
  const toggle = (next: boolean): void => {
    setValue(name, next ? on : null);
    setShown(next);
  };
  return (
    <>
      <Checkbox
        label={label}
        hint={hint}
        value={shown}
        disabled={useReadOnly()}
        onChange={toggle}
      />
      {shown && <div className="pair nested">{children}</div>}
    </>
  );
}

export function MoreSettings({ children }: { children: ReactNode }): ReactNode {
  return (
    <details className="fold">
      <summary>More settings</summary>
      <div className="stack">{children}</div>
    </details>
  );
}
