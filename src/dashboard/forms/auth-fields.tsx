// What the authentication of sources and destinations have in common.
import { Fragment, type ReactNode } from "react";
import { blankValues, Fields } from "./field";
import type { FieldSpec } from "./spec";

export type AuthValues = Record<string, string | null>;

export const BASIC_FIELDS: FieldSpec[] = [
  { name: "username", label: "Username", required: true },
  { name: "password", label: "Password", kind: "secret", required: true },
];

export const choices = (...values: string[]): Pick<FieldSpec, "kind" | "options"> => ({
  kind: "select",
  options: values.map((value) => [value, value]),
});

/** The values after the kind is changed: what is stored if it is of that kind, else none. */
export const startingAuth = (fields: FieldSpec[], stored?: AuthValues | null): AuthValues => ({
  ...blankValues(fields),
  ...stored,
});

/** Only the keys of this kind are sent. */
export const authInput = (fields: FieldSpec[], values: AuthValues): AuthValues =>
  Object.fromEntries(fields.map(({ name }) => [name, values[name] ?? null]));

/** Two kinds can share a key, and must not share its control. */
export function AuthFields({ kind, fields }: { kind: string; fields: FieldSpec[] }): ReactNode {
  return (
    <Fragment key={kind}>
      <Fields under="config.auth" of={fields} />
    </Fragment>
  );
}
