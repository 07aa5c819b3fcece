// The one form in which a file's entries and an instance's records are compared.

import { MAX_NAME_LENGTH, SECRET_KEYS } from "../../model/schemas/resource";
import type { JsonObject } from "../../model/syntax/json";
import type { Path } from "./layer";

/** In the order of creation: each may refer to those before it. */
export const KINDS = ["sources", "destinations", "transformations", "connections"] as const;
export type Kind = (typeof KINDS)[number];

export const ALERTS_SOURCE_NAME = "fasthook-alerts";

export interface Item {
  kind: Kind;
  name: string;
  /** The rest of its entry, with defaults filled in and other records given by name. */
  fields: JsonObject;
}

export interface WantedItem extends Item {
  path: Path;
}

export interface StoredItem extends Item {
  id: string;
}

/** A connection's name is unique only within its source. */
export const keyOf = (kind: Kind, name: string, source?: unknown): string =>
  JSON.stringify([kind, name, source]);
export const itemKey = ({ kind, name, fields }: Item): string => keyOf(kind, name, fields.source);

export const defaultConnectionName = (source: unknown, destination: unknown): string =>
  `${source}-to-${destination}`.slice(0, MAX_NAME_LENGTH).trim();

export const label = ({ kind, name }: Pick<Item, "kind" | "name">): string =>
  `${kind.slice(0, -1)} ${name}`;

export const withoutNulls = (object: object | null | undefined): JsonObject =>
  Object.fromEntries(
    Object.entries(object ?? {}).filter(([, value]) => value !== null && value !== undefined),
  );

/** Where an item keeps its secrets. */
export interface Secrets {
  path: string[];
  /** The item's own object: writing to it changes the item. */
  values: Record<string, string>;
  secretKeys: string[];
}

export function secretsOf({ kind, fields }: Item): Secrets {
  const isEnv = kind === "transformations";
  const values = ((isEnv ? fields.env : (fields.config as JsonObject | undefined)?.auth) ??
    {}) as Secrets["values"];
  const secretKeys = Object.keys(values).filter((key) => isEnv || SECRET_KEYS.has(key));
  return { path: isEnv ? ["env"] : ["config", "auth"], values, secretKeys };
}
