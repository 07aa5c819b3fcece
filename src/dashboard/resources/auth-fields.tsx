import type { ReactNode } from "react";
import { REDACTED } from "../../model/settings";
import type { Binding } from "../lib/draft";
import { SelectField, TextField } from "../ui/fields";

export type AuthValues = Record<string, string | null>;

export interface AuthField {
  key: string;
  label: string;
  hint?: string;
  secret?: boolean;
  optional?: boolean;
  /** The first is the default. */
  choices?: string[];
}

export const BASIC_FIELDS: AuthField[] = [
  { key: "username", label: "Username" },
  { key: "password", label: "Password", secret: true },
];

/** The `auth` to send: a stored secret stays "[redacted]", which keeps it, and an empty field is cleared. */
export const authInput = (fields: AuthField[], values: AuthValues): AuthValues =>
  Object.fromEntries(
    fields.map(({ key, choices }) => [key, values[key] || (choices?.[0] ?? null)]),
  );

interface Props extends Binding<AuthValues> {
  fields: AuthField[];
  stored: AuthValues | null | undefined;
}

export function AuthFields({ fields, stored, value, onChange }: Props): ReactNode {
  return fields.map(({ key, label, hint, secret, optional, choices }) => {
    const text = value[key] ?? "";
    const isStored = stored?.[key] === REDACTED;
    const change = (next: string): void =>
      onChange({ ...value, [key]: next || (isStored ? REDACTED : "") });
    return choices ? (
      <SelectField
        key={key}
        label={label}
        options={choices.map((choice) => [choice, choice])}
        value={text || (choices[0] ?? "")}
        onChange={change}
      />
    ) : (
      <TextField
        key={key}
        label={label}
        hint={!isStored && hint}
        type={secret ? "password" : "text"}
        autoComplete={secret ? "new-password" : "off"}
        required={!optional && text !== REDACTED}
        placeholder={text === REDACTED ? "Stored. Type to replace it." : undefined}
        value={text === REDACTED ? "" : text}
        onChange={change}
      />
    );
  });
}
