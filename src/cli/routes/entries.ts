import { isDeepStrictEqual } from "node:util";
import { DEFAULT_DESTINATION_CONFIG } from "../../model/schemas/destinations";
import { DEFAULT_SOURCE_CONFIG } from "../../model/schemas/sources";
import type { JsonObject } from "../../model/syntax/json";
import type { Item } from "./items";

function omitEqual(object: JsonObject, defaults: object): JsonObject {
  const usual = new Map(Object.entries(defaults));
  return Object.fromEntries(
    Object.entries(object).filter(([key, value]) => !isDeepStrictEqual(value, usual.get(key))),
  );
}

/** An item's fields as a person would write them. */
export function withoutDefaults({ kind, fields }: Item): JsonObject {
  const entry = { ...fields };
  if (kind === "sources" || kind === "destinations") {
    const config = { ...(fields.config as JsonObject) };
    const isProvider = kind === "sources" && fields.type !== "WEBHOOK";
    const auth = omitEqual((config.auth ?? {}) as JsonObject, { provider: fields.type });
    const defaults = kind === "sources" ? DEFAULT_SOURCE_CONFIG : DEFAULT_DESTINATION_CONFIG;
    entry.config = omitEqual(
      { ...config, auth },
      { ...defaults, auth: {}, auth_type: isProvider ? "PROVIDER_SIGNATURE" : null },
    );
  }
  const type = kind === "sources" ? "WEBHOOK" : "HTTP";
  return omitEqual(entry, { type, description: null, config: {}, env: {}, rules: [] });
}
