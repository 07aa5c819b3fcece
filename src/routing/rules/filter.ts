import type { FilterRule } from "../../model/schemas/rules";
import type { Envelope } from "../../rules/envelope";
import { compileFilter } from "../../rules/filter";
import type { RuleEffect } from "./effect";

export function filter(rule: FilterRule): RuleEffect {
  const test = compileFilter(rule);
  const matches = (envelope: Envelope): boolean => {
    if (test(envelope)) return true;
    // The body might have matched, so the event fails where it can be seen, and is not ignored.
    const problem = envelope.decodedSize > 0 && envelope.parsedBody.problem;
    if (problem && rule.body !== undefined) throw new Error(problem);
    return false;
  };
  return { readsBody: rule.body !== undefined, step: { matches } };
}
