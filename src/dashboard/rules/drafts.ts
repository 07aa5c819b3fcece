import { DEFAULT_MAX_DEDUP_WINDOW_MS } from "../../model/rule-limits";
import type { RetryRule, Rule } from "../../model/rules";
import type { Source } from "../../model/sources";
import { retryWait } from "../../rules/retry";
import { providerOf } from "../api/catalog";

export interface RuleDraft {
  key: number;
  rule: Rule;
  /** Why what the form shows is not a rule yet. */
  problem?: string;
}

/** In the order in which they run. */
export const RULE_KINDS: Record<Rule["type"], { title: string; lead: string; repeats?: true }> = {
  deduplicate: {
    title: "Deduplicate",
    lead: "Ignores an event whose key was seen within the window.",
  },
  transform: { title: "Transform", lead: "Changes the request with JavaScript.", repeats: true },
  filter: {
    title: "Filter",
    lead: "Ignores events that do not match. It sees them as transformed.",
    repeats: true,
  },
  delay: { title: "Delay", lead: "Waits before the first attempt." },
  order: { title: "Order", lead: "Sends events that share a key one at a time, as they arrived." },
  retry: {
    title: "Retry",
    lead: "Tries again after a failure. Without it, the first failure is final.",
  },
};

export const RULE_TYPES = Object.keys(RULE_KINDS) as Rule["type"][];

export const byRunOrder = (a: Rule, b: Rule): number =>
  RULE_TYPES.indexOf(a.type) - RULE_TYPES.indexOf(b.type);

let lastKey = 0;
export const draftRule = (rule: Rule): RuleDraft => ({ key: ++lastKey, rule });

export function newRule(type: Rule["type"], source: Source | undefined): Rule {
  switch (type) {
    case "deduplicate":
      return {
        type,
        window: DEFAULT_MAX_DEDUP_WINDOW_MS,
        include_fields: providerOf(source?.type)?.eventId ?? undefined,
      };
    case "transform":
      return { type, transformation_id: "" };
    case "filter":
      return { type, body: { type: { $exists: true } } };
    case "delay":
      return { type, delay: 60_000 };
    case "order":
      return { type };
    case "retry":
      // Fifteen waits that double from 8 s add up to three days.
      return { type, strategy: "exponential", interval: 8000, count: 15 };
  }
}

/** Swaps in the dedup rule that suits the source: none, unless its provider gives each event an id. */
export function withProviderKey(drafts: RuleDraft[], source: Source | undefined): RuleDraft[] {
  const others = drafts.filter(({ rule }) => rule.type !== "deduplicate");
  return providerOf(source?.type)?.eventId
    ? [draftRule(newRule("deduplicate", source)), ...others]
    : others;
}

export const startingRules = (source: Source | undefined): RuleDraft[] =>
  withProviderKey([draftRule(newRule("retry", source))], source);

/** For each retry, its wait and the time since the first failure. */
export function retrySchedule(rule: RetryRule): { wait: number; elapsed: number }[] {
  let elapsed = 0;
  return Array.from({ length: Math.min(rule.count || 0, 100) }, (_, index) => {
    const wait = retryWait(rule, index + 1);
    elapsed += wait;
    return { wait, elapsed };
  });
}
