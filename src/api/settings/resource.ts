import type { z } from "zod";
import type { Env } from "../../env";
import { Refusal } from "../../model/refusal";
import type { NewAuditEntry } from "../../model/schemas/audit";
import { isoTime } from "../../model/schemas/common";
import type { connectionListInput } from "../../model/schemas/connections";
import type { namedListInput } from "../../model/schemas/resource";
import type { Kind, NamedRow } from "../../store/settings/kinds";
import type { ListFilter, UniqueName } from "../../store/settings/read";
import type { Context } from "../route";

export interface NamedPatch {
  name?: string | null;
  description?: string | null;
}

export interface Change<Row, Patch> {
  patch: Patch;
  /** Null when creating. */
  stored: Row | null;
  /** What the patch is merged into: the stored row, or null when creating or replacing. */
  base: Row | null;
}

export interface Deletion<Row> {
  row: Row;
  force: boolean;
  /** To commit with it. */
  entry: NewAuditEntry;
}

export type ListQuery = z.output<typeof connectionListInput>;

/** What one of the four kinds of settings adds to the routes that they share. */
export interface Resource<Row extends NamedRow, Patch extends NamedPatch, Model> {
  kind: Kind<Row>;
  input: z.ZodType<Patch> & z.ZodObject;
  patch: z.ZodType<Patch> & z.ZodObject;
  schema: z.ZodType<Model> & z.ZodObject;
  listInput: typeof namedListInput | typeof connectionListInput;
  /** Narrows a list, beyond the filter by name. */
  listFilter?(env: Env, query: ListQuery): Promise<ListFilter>;
  /** The record that a PUT replaces, if that takes more than its name. */
  uniqueName?(env: Env, patch: Patch): Promise<UniqueName>;
  /** Throws if the record may not be changed at all. */
  guard?(row: Row): void;
  /** Throws if this edit needs more than the route's scope. */
  authorize?(caller: Context["caller"], before: Row, after: Row): void;
  beforeWrite?(env: Env, stored: Row | null, columns: Partial<Row>): Promise<void>;
  /** Checks a change, and gives its columns apart from name and description. */
  columns(env: Env, change: Change<Row, Patch>): Partial<Row> | Promise<Partial<Row>>;
  /** False if it lost a race. */
  remove(call: Context, deletion: Deletion<Row>): Promise<boolean>;
  /** The record as the API shows it, without other records. */
  show(call: Context, row: Row): Partial<Model>;
  /** For a record that is shown with others in it. */
  present?(call: Context, rows: Row[]): Promise<Model[]>;
}

export const namedModel = (row: NamedRow) => ({
  id: row.id,
  name: row.name,
  description: row.description,
  created_at: isoTime(row.created_at),
  updated_at: isoTime(row.updated_at),
  version: row.edit_version,
});

/** A patch's value for a field: undefined keeps what is there, and null restores the default. */
export const patched = <Value>(
  given: Value | null | undefined,
  base: Value | undefined,
  fallback: Value,
): Value => (given === undefined ? base : given) ?? fallback;

/** Merges key by key. */
export function patchedConfig<Config extends object>(
  given: { [Key in keyof Config]?: Config[Key] | null } | null | undefined,
  base: Config | undefined,
  defaults: Config,
): Config {
  const keys = Object.keys(defaults) as (keyof Config)[];
  const entries = keys.map((key) => [
    key,
    patched(given === null ? null : given?.[key], base?.[key], defaults[key]),
  ]);
  return Object.fromEntries(entries) as Config;
}

/** For `disabled_at` and `paused_at`, which keep the time at which they were first set. */
export function switched(
  given: number | null | undefined,
  stored: number | null | undefined,
): number | null {
  if (given === undefined) return stored ?? null;
  return given === null ? null : (stored ?? Date.now());
}

export function inUse(noun: string, name: string, users: { name: string }[], fix: string): Refusal {
  const names = users.slice(0, 5).map((user) => `"${user.name}"`);
  const more = users.length > names.length ? ` and ${users.length - names.length} more` : "";
  const connections = `connection${users.length > 1 ? "s" : ""} ${names.join(", ")}${more}`;
  return new Refusal(409, "in_use", `The ${noun} "${name}" is used by the ${connections}. ${fix}`);
}
