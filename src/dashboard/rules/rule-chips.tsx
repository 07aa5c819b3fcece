import { Braces, Clock, CopyMinus, Funnel, ListOrdered, RotateCw } from "lucide-react";
import type { ReactNode } from "react";
import { stringifyJson } from "../../model/json";
import type { Rule } from "../../model/rules";
import { useCatalog } from "../api/catalog";
import { formatDuration, plural } from "../lib/format";
import { byRunOrder, retrySchedule } from "./drafts";

const ICONS = {
  deduplicate: CopyMinus,
  transform: Braces,
  filter: Funnel,
  delay: Clock,
  order: ListOrdered,
  retry: RotateCw,
};

function summary(rule: Rule, nameOf: (id: string) => string): string {
  switch (rule.type) {
    case "deduplicate":
      return `Deduplicate ${formatDuration(rule.window)}`;
    case "transform":
      return nameOf(rule.transformation_id);
    case "filter":
      return "Filter";
    case "delay":
      return `Delay ${formatDuration(rule.delay)}`;
    case "order":
      return "In order";
    case "retry":
      return `${plural(rule.count, "retry", "retries")} over ${formatDuration(retrySchedule(rule).at(-1)?.elapsed ?? 0)}`;
  }
}

export function RuleChips({ rules }: { rules: Rule[] }): ReactNode {
  const { nameOf } = useCatalog();
  return (
    <div className="chips">
      {[...rules.toSorted(byRunOrder).entries()].map(([position, rule]) => {
        const Icon = ICONS[rule.type];
        return (
          <span key={position} className="chip" title={stringifyJson(rule)}>
            <Icon /> {summary(rule, nameOf)}
          </span>
        );
      })}
      {!rules.some(({ type }) => type === "retry") && <span className="chip warn">No retries</span>}
    </div>
  );
}
