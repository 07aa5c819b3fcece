import type { Rule } from "../model/rules";
import type { Envelope } from "../rules/envelope";
import { compileFilter } from "../rules/filter";
import { compileDedupKey, compileOrderKey } from "../rules/keys";
import { parseRules } from "./settings";

/** A connection's rules, compiled and in the order in which they run. */
export interface Plan {
  dedup?: { window: number; keyOf: (envelope: Envelope) => string };
  transformationIds: string[];
  filters: ((envelope: Envelope) => boolean)[];
  delay: number;
  orderKeyOf?: (envelope: Envelope) => string;
  /** If not, a large body need not be fetched from R2. */
  readsBody: boolean;
}

function readsBody(rule: Rule): boolean {
  if (rule.type === "filter") return rule.body !== undefined;
  if (rule.type === "order") return (rule.key_fields ?? []).some((path) => path.startsWith("body"));
  return rule.type === "deduplicate" || rule.type === "transform";
}

export function compilePlan(rulesText: string): Plan {
  const rules = parseRules(rulesText);
  const plan: Plan = {
    transformationIds: [],
    filters: [],
    delay: 0,
    readsBody: rules.some(readsBody),
  };
  for (const rule of rules) {
    if (rule.type === "deduplicate")
      plan.dedup = { window: rule.window, keyOf: compileDedupKey(rule) };
    else if (rule.type === "transform") plan.transformationIds.push(rule.transformation_id);
    else if (rule.type === "filter") plan.filters.push(compileFilter(rule));
    else if (rule.type === "delay") plan.delay = rule.delay;
    else if (rule.type === "order") plan.orderKeyOf = compileOrderKey(rule);
  }
  return plan;
}
