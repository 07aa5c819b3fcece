import type { ReactNode } from "react";
import { PERIOD_MS } from "../../model/settings";
import type { EditorProps } from "../ui/codemirror";

/** A choice, and what to say beneath it. */
export type Choice = readonly [value: string, label: string, hint?: string];

export type Pair = [name: string, value: string];

/** What each kind of field holds. An empty one holds null. */
export interface FieldValues {
  text: string;
  secret: string;
  lines: string;
  code: string;
  select: string;
  /** ISO 8601, edited in local time. */
  time: string;
  number: number;
  /** Milliseconds, edited as an amount and a unit. */
  duration: number;
  check: boolean;
  checks: string[];
  /** Separated by commas. */
  list: string[];
  /** One on each line. */
  lineList: string[];
  pairs: Pair[];
}

export type FieldKind = keyof FieldValues;

/** One row of a form's table. */
export interface FieldSpec {
  /** The value's path in the API's input, so that a refusal finds its field. */
  name: string;
  /** That path, where the form holds the value under another name. */
  apiPath?: string;
  label: string;
  kind?: FieldKind;
  hint?: ReactNode;
  placeholder?: string;
  required?: boolean;
  options?: readonly Choice[];
  language?: EditorProps["language"];
  autoComplete?: string;
  /** For a secret that spans lines, such as a PEM key. */
  multiline?: boolean;
  /** For a check that is ticked when the API's value is false. */
  inverted?: boolean;
  /** Says what is wrong with a value that is not empty. */
  validate?(value: never): string | undefined;
  /** Called when the user picks another option. */
  onPick?(value: string): void;
}

export interface ControlProps<Value> {
  spec: FieldSpec;
  value: Value | null;
  onChange: (value: Value | null) => void;
  /** For the element that the label names. */
  input: {
    id: string;
    disabled: boolean;
    placeholder?: string;
    "aria-required"?: boolean;
    "aria-invalid": boolean;
    "aria-describedby"?: string;
  };
}

export const STORED = "Stored. Type to replace it.";

export const labelsOf = (table: Record<string, { label: string }>): Choice[] =>
  Object.entries(table).map(([value, { label }]) => [value, label]);

export const PERIODS = Object.keys(PERIOD_MS).map((period): Choice => [period, period]);
