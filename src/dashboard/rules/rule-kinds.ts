import {
  Braces,
  Clock,
  CopyMinus,
  Funnel,
  ListOrdered,
  type LucideIcon,
  RotateCw,
  Scale,
} from "lucide-react";
import type { RetryRule, Rule } from "../../model/schemas/rules";
import { retryWait } from "../../rules/retry";
import { formatDuration, plural } from "../lib/format";

export type RuleType = Rule["type"];
export type RuleOf<Type extends RuleType> = Extract<Rule, { type: Type }>;

interface RuleKind<Type extends RuleType> {
  title: string;
  lead: string;
  icon: LucideIcon;
  summary(rule: RuleOf<Type>, nameOf: (id: string) => string): string;
}

/** For each retry, its wait and the time since the first failure. */
export function retrySchedule(rule: RetryRule): { wait: number; elapsed: number }[] {
  let elapsed = 0;
  return Array.from({ length: Math.min(rule.count || 0, 100) }, (_, index) => {
    const wait = retryWait(rule, index + 1);
    elapsed += wait;
    return { wait, elapsed };
  });
}

export function retrySummary(rule: RetryRule): string {
  const span = formatDuration(retrySchedule(rule).at(-1)?.elapsed ?? 0);
  return `${plural(rule.count, "retry", "retries")} over ${span}`;
}

/** In the order in which they act. */
const KINDS: { [Type in RuleType]: RuleKind<Type> } = {
  deduplicate: {
    title: "Deduplicate",
    lead: "Ignores an event whose key, read from the original webhook, was seen within the window.",
    icon: CopyMinus,
    summary: ({ window }) => `Deduplicate ${formatDuration(window)}`,
  },
  transform: {
    title: "Transform",
    lead: "Changes the request with JavaScript.",
    icon: Braces,
    summary: (rule, nameOf) => nameOf(rule.transformation_id),
  },
  filter: {
    title: "Filter",
    lead: "Ignores events that do not match. It sees what the transformations above it made.",
    icon: Funnel,
    summary: () => "Filter",
  },
  delay: {
    title: "Delay",
    lead: "Waits before the first attempt. Waiting events keep theirs if you change or remove it.",
    icon: Clock,
    summary: ({ delay }) => `Delay ${formatDuration(delay)}`,
  },
  order: {
    title: "Order",
    lead: "Sends events that share a key one at a time. The key comes from the original webhook.",
    icon: ListOrdered,
    summary: () => "In order",
  },
  fair: {
    title: "Fair",
    lead: "Lets keys take turns, so that one tenant's flood does not delay another.",
    icon: Scale,
    summary: () => "Fair by key",
  },
  retry: {
    title: "Retry",
    lead: "Tries again after a failure. Without it, the first failure is final.",
    icon: RotateCw,
    summary: retrySummary,
  },
};

export const RULE_TYPES = Object.keys(KINDS) as RuleType[];

/** Undefined for a rule that a newer gateway knows and this page does not. */
export const kindOf = (type: string): RuleKind<RuleType> | undefined =>
  KINDS[type as RuleType] as RuleKind<RuleType> | undefined;

/** Filters and transforms may repeat, and run in the order listed. */
export const isStep = (type: string): boolean => type === "filter" || type === "transform";

export const stageOf = (type: string): number =>
  kindOf(type)
    ? RULE_TYPES.indexOf(isStep(type) ? "transform" : (type as RuleType))
    : RULE_TYPES.length;

export const inRunOrder = (rules: Rule[]): Rule[] =>
  rules.toSorted((a, b) => stageOf(a.type) - stageOf(b.type));
