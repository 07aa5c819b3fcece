import type { FairRule } from "../../model/schemas/rules";
import { compileOrderKey } from "../../rules/keys";
import { pathsReadBody, type RuleEffect } from "./effect";

/** Routing only works out the key. The destination gives the keys their turns and limits. */
export function fair(rule: FairRule): RuleEffect {
  const keyOf = compileOrderKey(rule);
  return {
    readsBody: pathsReadBody(rule.key_fields),
    jobFields: (envelope) => ({ fairKey: keyOf(envelope) }),
  };
}
