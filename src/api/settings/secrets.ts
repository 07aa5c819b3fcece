import type { z } from "zod";
import type { Env } from "../../env";
import { overlapEnd, type Rotating } from "../../model/rotation";
import { isoTimeOrNull } from "../../model/schemas/common";
import { invalidInput, parseInput } from "../../model/schemas/issues";
import { SECRET_KEYS } from "../../model/schemas/resource";
import { REDACTED } from "../../model/settings";
import { seal, unsealOrNull } from "../../store/sealing";

export type AuthFields = Record<string, string | null | undefined>;

/**
 * Gives a sealed column its next value. An equal value keeps its sealed text, so that it counts as
 * no change.
 */
export function reviseSealed<Value>(
  env: Env,
  sealed: string | null,
  replacing: boolean,
  revise: (stored: Value | null) => Value | null,
): string | null {
  let stored: Value | null = null;
  try {
    stored = unsealOrNull(env, sealed);
  } catch (error) {
    // Replacing a record is the way out when its encryption key is lost.
    if (!replacing) throw error;
  }
  const next = revise(stored);
  if (next === null) return null;
  return JSON.stringify(next) === JSON.stringify(stored) ? sealed : seal(env, next);
}

/** The secret that `given` stands for. */
export function unredacted(
  field: string,
  given: string,
  stored: string | null | undefined,
): string {
  if (given !== REDACTED) return given;
  if (typeof stored === "string") return stored;
  throw invalidInput(
    field,
    `"${REDACTED}" keeps a stored secret, and none applies here; give the secret itself`,
  );
}

function fieldsOf(schema: z.ZodObject, auth: object | null): AuthFields {
  return Object.fromEntries(
    Object.keys(schema.shape).map((key) => [key, (auth as AuthFields | null)?.[key] ?? null]),
  );
}

/**
 * `stored` is the record's auth if it is of the same type. Unless `merging`, only "[redacted]"
 * takes from it.
 */
export function reviseAuth(
  schema: z.ZodObject,
  given: AuthFields | null | undefined,
  stored: object | null,
  merging: boolean,
): object {
  const before = fieldsOf(schema, stored);
  const fields = Object.entries({ ...(merging && given !== null && before), ...given }).flatMap(
    ([key, value]) => {
      if (typeof value !== "string") return [];
      return [
        [key, SECRET_KEYS.has(key) ? unredacted(`config.auth.${key}`, value, before[key]) : value],
      ];
    },
  );
  return parseInput(schema, Object.fromEntries(fields), ["config", "auth"]);
}

export const hasValues = (given: AuthFields | null | undefined): boolean =>
  Object.values(given ?? {}).some((value) => typeof value === "string");

/** `auth` without an `auth_type` would otherwise be accepted, and do nothing. */
export function refuseUntypedAuth(
  given: AuthFields | null | undefined,
  types: readonly string[],
): void {
  if (hasValues(given))
    throw invalidInput(
      "config.auth_type",
      `config.auth needs one of ${types.join(", ")}; to have none, leave config.auth out`,
    );
}

/** `config.auth_type` and `config.auth` as the API shows them. */
export function shownAuth<Type extends string>(
  schemas: Record<Type, z.ZodObject>,
  auth: { type: Type } | null,
): { auth_type: Type | null; auth: Record<string, string | null> | null } {
  if (!auth) return { auth_type: null, auth: null };
  const fields = Object.entries(fieldsOf(schemas[auth.type], auth));
  const shown = fields.map(([key, value]) => [
    key,
    value !== null && SECRET_KEYS.has(key) ? REDACTED : value,
  ]);
  return { auth_type: auth.type, auth: Object.fromEntries(shown) };
}

/** Null once a rotation is over. */
export const shownOverlapEnd = (rotating: Rotating | null): string | null =>
  isoTimeOrNull(overlapEnd(rotating ?? {}, Date.now()));
