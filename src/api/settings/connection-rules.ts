import { type Env, numericVariable } from "../../env";
import { invalidInput } from "../../model/schemas/issues";
import type { Rule } from "../../model/schemas/rules";
import { TRANSFORMATIONS } from "../../store/settings/kinds";
import { resolveIds } from "../../store/settings/read";

/** Checks what a schema cannot know, and turns the names of transformations into ids. */
export async function resolveRules(env: Env, rules: Rule[]): Promise<Rule[]> {
  const ids = await resolveIds(
    env.DB,
    TRANSFORMATIONS,
    rules.flatMap((rule) => (rule.type === "transform" ? [rule.transformation_id] : [])),
  );
  return rules.map((rule, index) => {
    if (rule.type === "deduplicate") {
      const longest = numericVariable(env, "MAX_DEDUP_WINDOW_MS");
      if (rule.window > longest) {
        throw invalidInput(
          `rules[${index}].window`,
          `must be at most ${longest}, unless the instance raises MAX_DEDUP_WINDOW_MS`,
          { maximum: longest },
        );
      }
    }
    if (rule.type !== "transform") return rule;
    const id = ids.get(rule.transformation_id)?.id;
    if (!id)
      throw invalidInput(
        `rules[${index}].transformation_id`,
        `there is no transformation "${rule.transformation_id}"`,
      );
    return { ...rule, transformation_id: id };
  });
}
