import type { OrderRule } from "../../model/schemas/rules";
import { compileOrderKey } from "../../rules/keys";
import { pathsReadBody, type RuleEffect } from "./effect";

export function order(rule: OrderRule): RuleEffect {
  const keyOf = compileOrderKey(rule);
  return {
    readsBody: pathsReadBody(rule.key_fields),
    jobFields: (envelope) => ({ orderKey: keyOf(envelope) }),
  };
}
