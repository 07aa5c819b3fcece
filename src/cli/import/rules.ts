// A connection whose rules cannot be carried over is left out: without its filter or its script it
// would deliver what it never did.

import { ruleSchema } from "../../model/schemas/rules";
import { isJsonObject } from "../../model/syntax/json";
import type { Connection, Settings } from "./hookdeck-api";
import type { Subject } from "./report";

const MAX_RETRIES = 50;

export class UnsupportedRule extends Error {}

/** `nameOf` gives the name of the transformation with that id. */
export function convertRules(
  { rules }: Connection,
  subject: Subject,
  nameOf: (id: string) => string,
): Settings[] {
  let transformed = false;
  return (rules ?? []).flatMap<Settings>((given) => {
    const rule = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
    switch (rule.type) {
      case "transform":
        transformed = true;
        return { type: "transform", transformation: nameOf(`${rule.transformation_id}`) };
      case "filter":
        return filterOf(rule, subject);
      case "retry":
        return checked(retryOf(rule, subject));
      case "deduplicate":
        if (transformed) subject.note("deduplicate now runs before the transformation.");
        if (!(rule.include_fields as unknown[] | undefined)?.length)
          subject.note("deduplicate compares only the body, not the headers, query or path.");
        return checked(rule);
      case "delay":
        return checked(rule);
      default:
        throw new UnsupportedRule(`there is no ${rule.type} rule here`);
    }
  });
}

export function checked(rule: Settings): Settings {
  const [issue] = ruleSchema.safeParse(rule).error?.issues ?? [];
  if (issue) throw new UnsupportedRule(`${[rule.type, ...issue.path].join(".")}: ${issue.message}`);
  return rule;
}

function retryOf(rule: Settings, { note }: Subject): Settings {
  if (rule.count === undefined) note(`its retry rule has no count, and gets ${MAX_RETRIES}.`);
  if (rule.interval === undefined) note("its retry rule has no interval, and waits a second.");
  const codes = rule.response_status_codes as unknown[] | undefined;
  const response_status_codes = codes?.map((code) => `${code}`.replace(/^=+(?=\d)/, ""));
  return { ...rule, count: rule.count ?? MAX_RETRIES, response_status_codes };
}

function filterOf({ type, ...parts }: Settings, { note }: Subject): Settings[] {
  const isEmpty = (pattern: unknown): boolean =>
    pattern === "" || (isJsonObject(pattern) && Object.keys(pattern).length === 0);
  const patterns = Object.entries(parts).filter(([, pattern]) => !isEmpty(pattern));
  if (patterns.length === 0) return [];
  const filter = checked({ type, ...Object.fromEntries(patterns) });
  if (holdsNumber(filter.body))
    note('its filter compares numbers. Here 10 and "10" differ in JSON, so check their type.');
  return [requiringPresence(filter) as Settings];
}

function holdsNumber(pattern: unknown): boolean {
  if (typeof pattern === "object") return Object.values(pattern ?? {}).some(holdsNumber);
  return /^-?\d+(\.\d+)?$/.test(`${pattern}`);
}

/** Here a missing field passes `$neq` and `$nin`. At Hookdeck it does not. */
function requiringPresence(pattern: unknown): unknown {
  if (Array.isArray(pattern)) return pattern.map(requiringPresence);
  if (!isJsonObject(pattern)) return pattern;
  const holdsPatterns = (key: string): boolean => /^(?!\$)|^\$(and|or|not)$/.test(key);
  const entries = Object.entries(pattern).map(([key, operand]) => [
    key,
    holdsPatterns(key) ? requiringPresence(operand) : operand,
  ]);
  const negates = "$neq" in pattern || "$nin" in pattern;
  if (negates && !("$exist" in pattern)) entries.push(["$exists", true]);
  return Object.fromEntries(entries);
}
