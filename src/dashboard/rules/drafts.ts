// A rule as its form holds it. A draft has every key that the form shows, null where it is empty.
// Keys that the form does not know go through untouched.
import { DEFAULT_RETRY_RULE } from "../../model/default-retry";
import { DEFAULT_MAX_DEDUP_WINDOW_MS } from "../../model/rule-limits";
import type { Rule } from "../../model/schemas/rules";
import type { Source } from "../../model/schemas/sources";
import { ENVELOPE_PARTS } from "../../model/syntax/field-path";
import { isJsonObject, parseJson, stringifyJson } from "../../model/syntax/json";
import { providerOf } from "../api/catalog";
import { type Tree, withoutNulls } from "../lib/changes";
import { kindOf, type RuleOf, type RuleType } from "./rule-kinds";

export type Draft = Tree & { type: string };

/** The keys of each kind's draft, with what an absent one stands for. */
const SHOWN: Record<RuleType, Tree> = {
  deduplicate: { window: null, compare: "body", fields: null },
  transform: { transformation_id: null },
  filter: { pattern: null },
  delay: { delay: null },
  order: { key_fields: null },
  fair: { key_fields: null, rate_limit: null, rate_limit_period: "second", max_concurrency: null },
  retry: { strategy: "linear", interval: null, count: null, response_status_codes: null },
};

export function draftOf(rule: Rule): Draft {
  if (!kindOf(rule.type)) return rule;
  const { type, ...settings } = rule;
  if (type === "filter") return { type, pattern: stringifyJson(settings, 2) };
  if (rule.type !== "deduplicate") return { type, ...SHOWN[type], ...settings };
  const { include_fields: only, exclude_fields: except, ...rest } = rule;
  const compare = only?.length ? "include_fields" : except?.length ? "exclude_fields" : "body";
  return { ...rest, compare, fields: (only?.length ? only : except) ?? null };
}

/** Throws for a filter that `filterProblem` finds fault with. */
export function ruleOf(draft: Draft): Rule {
  if (!kindOf(draft.type)) return draft as Rule;
  if (draft.type === "filter") {
    const problem = filterProblem(draft.pattern as string);
    if (problem) throw new Error(problem);
    return { type: "filter", ...(parseJson(draft.pattern as string) as Tree) };
  }
  if (draft.type === "fair" && draft.rate_limit === null)
    return withoutNulls({ ...draft, rate_limit_period: null }) as Rule;
  if (draft.type !== "deduplicate") return withoutNulls(draft) as Rule;
  const { compare, fields, ...rest } = draft;
  return withoutNulls(compare === "body" ? rest : { ...rest, [`${compare}`]: fields }) as Rule;
}

/** Keys of a draft that its form has no field for. */
export const hiddenKeys = (draft: Draft): string[] =>
  Object.keys(draft).filter((key) => key !== "type" && !(key in SHOWN[draft.type as RuleType]));

export function filterProblem(text: string): string | undefined {
  let filter: unknown;
  try {
    filter = parseJson(text ?? "");
  } catch (error) {
    return `The filter is not valid JSON: ${(error as Error).message}`;
  }
  if (!isJsonObject(filter)) return "The filter must be a JSON object.";
  const odd = Object.keys(filter).find((key) => !ENVELOPE_PARTS.some((part) => part === key));
  return (
    odd &&
    `A filter starts with ${ENVELOPE_PARTS.join(", ")}. To test the body's ${odd}, ` +
      `write {"body": {"${odd}": …}}.`
  );
}

const NEW_RULES: { [Type in RuleType]: RuleOf<Type> } = {
  deduplicate: { type: "deduplicate", window: DEFAULT_MAX_DEDUP_WINDOW_MS },
  transform: { type: "transform", transformation_id: "" },
  filter: { type: "filter", body: { type: { $exists: true } } },
  delay: { type: "delay", delay: 60_000 },
  order: { type: "order" },
  fair: { type: "fair", key_fields: [] },
  retry: DEFAULT_RETRY_RULE,
};

/** The rule that suits a source whose provider gives each event an id. */
export function suggestedDedup(source: Source | undefined): Draft | undefined {
  const include_fields = providerOf(source?.type)?.eventId;
  return include_fields ? draftOf({ ...NEW_RULES.deduplicate, include_fields }) : undefined;
}

export const newDraft = (type: RuleType, source: Source | undefined): Draft =>
  (type === "deduplicate" && suggestedDedup(source)) || draftOf(NEW_RULES[type]);
