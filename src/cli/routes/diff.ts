import { isDeepStrictEqual } from "node:util";
import { REDACTED } from "../../model/settings";
import { isJsonObject, type Json, type JsonObject, stringifyJson } from "../../model/syntax/json";
import { safeLine } from "../terminal/output";
import { paint } from "../terminal/style";
import { pathText } from "./document";
import { withoutDefaults } from "./entries";
import { type Item, secretsOf } from "./items";

export interface Difference {
  path: PropertyKey[];
  before: Json | undefined;
  after: Json | undefined;
}

const own = (object: JsonObject, key: string): Json | undefined =>
  Object.hasOwn(object, key) ? object[key] : undefined;

export function compare(
  path: PropertyKey[],
  before: Json | undefined,
  after: Json | undefined,
): Difference[] {
  if (isDeepStrictEqual(before ?? null, after ?? null)) return [];
  if (!isJsonObject(after) || !isJsonObject(before ?? {})) return [{ path, before, after }];
  const old = (before ?? {}) as JsonObject;
  const keys = new Set([...Object.keys(after), ...Object.keys(old)]);
  return [...keys].flatMap((key) => compare([...path, key], own(old, key), own(after, key)));
}

/** No secret is in the result. One that changed reads "[redacted]" on both sides. */
export function differences(
  wanted: Item,
  stored: Item | undefined,
  changedSecrets: string[],
): Difference[] {
  const masked = structuredClone(wanted);
  const { path, values, secretKeys } = secretsOf(masked);
  for (const key of secretKeys) values[key] = REDACTED;
  if (!stored) return compare([], {}, withoutDefaults(masked));
  const held = secretsOf(stored).secretKeys;
  const replaced = changedSecrets.filter((key) => held.includes(key));
  return [
    ...compare([], stored.fields, masked.fields),
    ...replaced.map((key) => ({ path: [...path, key], before: REDACTED, after: REDACTED })),
  ];
}

const SIGNS = { "+": "green", "-": "red", "~": "yellow" } as const;
type Sign = keyof typeof SIGNS;

const line = (sign: Sign, text: string, indent = ""): string =>
  indent + paint(SIGNS[sign], `${sign} ${safeLine(text)}`);

export const heading = (sign: Sign, title: string): string => line(sign, title);

/**
 * `templates` maps texts that came from variables to how the file wrote them, which keeps them out
 * of CI logs.
 */
export function describe(
  { path, before, after }: Difference,
  templates: Map<string, string>,
): string[] {
  const name = pathText(path);
  const detail = (sign: Sign, text: string): string => line(sign, `${name}: ${text}`, "    ");
  const hide = (value: Json): Json => {
    if (typeof value === "string") return templates.get(value) ?? value;
    if (Array.isArray(value)) return value.map(hide);
    return isJsonObject(value)
      ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, hide(item)]))
      : value;
  };
  const shown = (value: Json): string => stringifyJson(hide(value));

  if (name === "rules") {
    const [old, fresh] = [(before ?? []) as Json[], (after ?? []) as Json[]];
    const only = (rules: Json[], others: Json[]): Json[] =>
      rules.filter((rule) => !others.some((other) => isDeepStrictEqual(rule, other)));
    const lines = [
      ...only(old, fresh).map((rule) => detail("-", shown(rule))),
      ...only(fresh, old).map((rule) => detail("+", shown(rule))),
    ];
    return lines.length > 0 ? lines : [detail("~", "reordered")];
  }
  if (name === "code")
    return [before ? detail("~", "the script changed") : detail("+", "a new script")];
  if (before === undefined || before === null) return [detail("+", shown(after ?? null))];
  if (after === undefined || after === null) return [detail("-", shown(before))];
  if (after === REDACTED) return [detail("~", "the secret changed")];
  if (typeof after === "string" && templates.has(after))
    return [detail("~", `now ${shown(after)}`)];
  return [detail("~", `${shown(before)} → ${shown(after)}`)];
}
