// Lays routes files over one another. Entries of the top-level lists are matched by name, and
// mappings are merged key by key. Anything else, a list of rules included, is replaced whole. Each
// merged entry remembers where its parts were written, so that a problem can name its file.
import { isJsonObject, type Json, type JsonObject } from "../../model/syntax/json";
import { defaultConnectionName, KINDS } from "./items";
import type { Layer } from "./layer";
import { fillLeniently } from "./references";

const LISTS: string[] = [...KINDS, "tests"];
const MAX_MERGED_DEPTH = 4;

export interface Origin {
  layer: Layer;
  /** In that layer's list. */
  index: number;
}

export interface Merged {
  data: JsonObject;
  /** For each list, the origins of each entry, earliest first. */
  origins: Map<PropertyKey, Origin[][]>;
}

function mergeValues(earlier: Json | undefined, later: Json, depth = 0): Json {
  if (!isJsonObject(earlier) || !isJsonObject(later) || depth > MAX_MERGED_DEPTH) return later;
  const merged = new Map(Object.entries(earlier));
  // These go with what the later file replaces.
  if ("auth_type" in later && later.auth_type !== earlier.auth_type) merged.delete("auth");
  if ("file" in later) merged.delete("code");
  if ("code" in later) merged.delete("file");
  for (const [key, value] of Object.entries(later))
    merged.set(key, mergeValues(merged.get(key), value, depth + 1));
  return Object.fromEntries(merged);
}

const filled = (value: Json | undefined): string | undefined =>
  typeof value === "string" ? fillLeniently(value).trim() : undefined;

function identityOf(list: string, entry: Json): { name?: string; source?: string } {
  if (!isJsonObject(entry)) return {};
  const [name, source, destination] = [entry.name, entry.source, entry.destination].map(filled);
  if (list !== "connections") return { name };
  return { name: name ?? (destination && defaultConnectionName(source, destination)), source };
}

function mergeList(list: string, merged: Merged, layer: Layer, later: Json[]): void {
  const earlier = merged.data[list];
  const entries = Array.isArray(earlier) ? earlier : [];
  const origins = merged.origins.get(list) ?? [];
  // Only earlier files are matched, and each entry once, so that a repeat in one file is reported.
  const named = new Map<string | undefined, { position: number; source?: string }[]>();
  for (const [position, entry] of entries.entries()) {
    const { name, source } = identityOf(list, entry);
    named.set(name, [...(named.get(name) ?? []), { position, source }]);
  }
  for (const [index, entry] of later.entries()) {
    const { name, source } = identityOf(list, entry);
    const [match, another] = (named.get(name) ?? []).filter(
      (one) => !source || one.source === source,
    );
    const parts = name && match && !another ? origins[match.position] : undefined;
    if (match && parts && parts.at(-1)?.layer !== layer) {
      // A test is an example, and half of one is of no use.
      const under = list === "tests" ? undefined : entries[match.position];
      entries[match.position] = mergeValues(under, entry);
      parts.push({ layer, index });
    } else {
      entries.push(entry);
      origins.push([{ layer, index }]);
    }
  }
  merged.data[list] = entries;
  merged.origins.set(list, origins);
}

export function mergeLayers(layers: Layer[]): Merged {
  const merged: Merged = { data: Object.create(null), origins: new Map() };
  for (const layer of layers) {
    for (const [key, value] of Object.entries(layer.data)) {
      // An empty `sources:` must not drop the sources of earlier files, which --prune would delete.
      if (LISTS.includes(key) && value === null) continue;
      const isList = LISTS.includes(key) && Array.isArray(value);
      if (isList && Array.isArray(merged.data[key] ?? [])) mergeList(key, merged, layer, value);
      else if (!isList) merged.data[key] = mergeValues(merged.data[key], value);
    }
  }
  return merged;
}
