import { useState } from "react";

export interface Binding<Value> {
  value: Value;
  onChange: (value: Value) => void;
}

export type Bind<Draft> = <Key extends keyof Draft>(key: Key) => Binding<Draft[Key]>;

/** Gives a form control one key of `value`. */
export function binder<Draft>({ value, onChange }: Binding<Draft>): Bind<Draft> {
  return (key) => ({ value: value[key], onChange: (next) => onChange({ ...value, [key]: next }) });
}

export function useDraft<Draft>(
  initial: Draft | (() => Draft),
): [Draft, Bind<Draft>, (draft: Draft) => void] {
  const [value, onChange] = useState(initial);
  return [value, binder({ value, onChange }), onChange];
}
