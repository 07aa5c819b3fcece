// Compares and merges settings as the API's PATCH does. An absent key and null mean the same.
import { stringifyJson } from "../../model/syntax/json";

export type Tree = Record<string, unknown>;

/** The API merges these objects key by key. It replaces any other value whole. */
const MERGED = new Set(["config", "auth"]);

export const isTree = (value: unknown): value is Tree =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const keysOf = (a: object, b: object): string[] => Object.keys({ ...a, ...b });

export function same(a: unknown, b: unknown): boolean {
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => same(item, b[index]));
  if (isTree(a) && isTree(b)) return keysOf(a, b).every((key) => same(a[key], b[key]));
  return Object.is(a ?? null, b ?? null);
}

const identical = (a: unknown, b: unknown): boolean =>
  stringifyJson(a ?? null) === stringifyJson(b ?? null);

function changedKeys(before: Tree, after: Tree): Tree {
  const changes: Tree = {};
  for (const key of keysOf(before, after)) {
    const [from, to] = [before[key], after[key]];
    // In a filter, null is a value to match, so there it differs from an absent key.
    if (key === "rules" ? identical(from, to) : same(from, to)) continue;
    changes[key] = MERGED.has(key) && isTree(from) && isTree(to) ? changedKeys(from, to) : to;
    changes[key] ??= null;
  }
  return changes;
}

/** The smallest PATCH that turns `before` into `after`. */
export function patchOf(before: Tree, after: Tree): Tree {
  const patch = changedKeys(before, after);
  const config = (patch.config ?? {}) as Tree;
  // A new type or kind of authentication starts `auth` afresh, so all of it has to be sent.
  if (isTree(after.config) && ("type" in patch || "auth_type" in config)) {
    const { auth_type = null, auth = null } = after.config;
    patch.config = { ...config, auth_type, auth };
  }
  return patch;
}

export function applyPatch(base: Tree, patch: Tree): Tree {
  const result = { ...base };
  for (const [key, value] of Object.entries(patch)) {
    const old = base[key];
    const merges = MERGED.has(key) && !(key === "auth" && "auth_type" in patch);
    result[key] = merges && isTree(old) && isTree(value) ? applyPatch(old, value) : value;
  }
  return result;
}

export interface Difference {
  /** Keys and positions, joined by dots. */
  path: string;
  before: unknown;
  after: unknown;
}

/** Each value that differs. Objects are entered; a list counts as one value. */
export function differences(before: unknown, after: unknown, path = ""): Difference[] {
  const [from, to] = [before ?? {}, after ?? {}];
  if (isTree(from) && isTree(to)) {
    return keysOf(from, to).flatMap((key) =>
      differences(from[key], to[key], path ? `${path}.${key}` : key),
    );
  }
  return identical(before, after) ? [] : [{ path, before, after }];
}

export const withoutNulls = (tree: Tree): Tree =>
  Object.fromEntries(Object.entries(tree).filter(([, value]) => (value ?? null) !== null));
