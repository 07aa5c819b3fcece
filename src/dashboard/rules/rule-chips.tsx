import type { ReactNode } from "react";
import type { Rule } from "../../model/schemas/rules";
import { stringifyJson } from "../../model/syntax/json";
import { useCatalog } from "../api/catalog";
import { sentence } from "../lib/format";
import { inRunOrder, kindOf } from "./rule-kinds";

export function RuleChips({ rules }: { rules: Rule[] }): ReactNode {
  const { nameOf } = useCatalog();
  return (
    <div className="chips">
      {[...inRunOrder(rules).entries()].map(([position, rule]) => {
        const kind = kindOf(rule.type);
        return (
          <span key={position} className="chip" title={stringifyJson(rule)}>
            {kind && <kind.icon />} {kind?.summary(rule, nameOf) ?? sentence(rule.type)}
          </span>
        );
      })}
      {!rules.some(({ type }) => type === "retry") && <span className="chip warn">No retries</span>}
    </div>
  );
}
