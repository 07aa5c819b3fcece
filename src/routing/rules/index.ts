// The table of rules. The compiler asks for a line here for every type in `ruleSchema`.
import type { Rule } from "../../model/schemas/rules";
import { deduplicate } from "./deduplicate";
import type { RuleEffect } from "./effect";
import { fair } from "./fair";
import { filter } from "./filter";
import { order } from "./order";

type RuleOf = { [Kind in Rule as Kind["type"]]: Kind };

const RULES: { [Type in keyof RuleOf]: (rule: RuleOf[Type]) => RuleEffect } = {
  deduplicate,
  filter,
  transform: ({ transformation_id }) => ({
    readsBody: true,
    step: { transformationId: transformation_id },
  }),
  delay: ({ delay }) => ({ delay }),
  order,
  fair,
  // The destination applies it, after each attempt.
  retry: () => ({}),
};

/** Throws for a type that only a later release knows: skipping a rule could leak a webhook. */
export function effectOf<Type extends keyof RuleOf>(type: Type, rule: RuleOf[Type]): RuleEffect {
  if (!Object.hasOwn(RULES, type)) throw new Error(`There is no rule of type "${type}"`);
  return RULES[type](rule);
}
