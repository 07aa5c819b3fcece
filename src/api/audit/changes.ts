// Turns a setting before and after a change into what the audit log keeps, and that back into the
// PATCH that undoes it. Both sides are as the API shows them, so secrets read "[redacted]".
import type { NewAuditEntry } from "../../model/schemas/audit";
import { stringifyJson } from "../../model/syntax/json";

export type Fields = Record<string, unknown>;

/** They change with every edit, or say nothing of the record itself. */
const UNLOGGED = ["id", "created_at", "updated_at", "version", "url", "source", "destination"];

const differ = (a: unknown, b: unknown): boolean =>
  stringifyJson(a ?? null) !== stringifyJson(b ?? null);

const differingKeys = (a: Fields, b: Fields): string[] =>
  Object.keys({ ...a, ...b }).filter((key) => differ(a[key], b[key]));

const pick = (fields: Fields, keys: string[]): Fields =>
  Object.fromEntries(keys.filter((key) => key in fields).map((key) => [key, fields[key]]));

/** `secrets` has each secret's value under its path. It is compared, and never stored. */
export interface Snapshot {
  shown: object;
  secrets?: Fields;
}

export const loggedFields = ({ shown }: Snapshot): Fields =>
  Object.fromEntries(Object.entries(shown).filter(([key]) => !UNLOGGED.includes(key)));

type Described = Pick<NewAuditEntry, "before" | "after" | "secrets_changed" | "revertible"> & {
  verb: string;
};

function verbOf(keys: string[], after: Fields): string {
  const only = `${keys.filter((key) => key !== "status")}`;
  if (only === "paused_at") return after.paused_at ? "paused" : "unpaused";
  if (only === "disabled_at") return after.disabled_at ? "disabled" : "enabled";
  return "updated";
}

export function describeChange(from: Snapshot | null, to: Snapshot): Described {
  const after = loggedFields(to);
  const [oldSecrets, newSecrets] = [from?.secrets ?? {}, to.secrets ?? {}];
  const secrets_changed = differingKeys(oldSecrets, newSecrets);
  if (!from) return { verb: "created", after, secrets_changed };
  const before = loggedFields(from);
  const keys = differingKeys(before, after);
  return {
    verb: secrets_changed.length > 0 ? "updated" : verbOf(keys, after),
    before: pick(before, ["name", ...keys]),
    after: pick(after, ["name", ...keys]),
    secrets_changed,
    revertible: keys.length > 0 && !secrets_changed.some((path) => path in oldSecrets),
  };
}

const configOf = (fields: Fields): Fields => (fields.config ?? {}) as Fields;

/** The PATCH that undoes a change, and which of its fields have been changed again since. */
export function undoing(
  before: Fields,
  after: Fields,
  current: Fields,
): { patch: Fields; changedSince: string[] } {
  // A PATCH merges `config` key by key, so later changes to its other keys can stay.
  const keys = differingKeys(before, after).filter((key) => key !== "config");
  const configKeys = differingKeys(configOf(before), configOf(after));
  const config = Object.fromEntries(configKeys.map((key) => [key, configOf(before)[key] ?? null]));
  return {
    patch: { ...pick(before, keys), ...(configKeys.length > 0 && { config }) },
    changedSince: [
      ...keys.filter((key) => differ(current[key], after[key])),
      ...configKeys
        .filter((key) => differ(configOf(current)[key], configOf(after)[key]))
        .map((key) => `config.${key}`),
    ],
  };
}
