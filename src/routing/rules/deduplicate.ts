import type { DeduplicateRule } from "../../model/schemas/rules";
import { compileDedupKey } from "../../rules/keys";
import type { RuleEffect } from "./effect";

/** Always reads the body, which is the key when the named fields are missing. */
export const deduplicate = (rule: DeduplicateRule): RuleEffect => ({
  readsBody: true,
  dedup: { window: rule.window, keyOf: compileDedupKey(rule) },
});
