import type { FilterRule } from "../../model/rules";
import { compileFilter } from "../../rules/filter";
import type { RuleEffect } from "./effect";

export const filter = (rule: FilterRule): RuleEffect => ({
  readsBody: rule.body !== undefined,
  step: { matches: compileFilter(rule) },
});
