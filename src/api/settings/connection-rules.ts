import { or } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { type Env, numericVariable } from "../../env";
import { invalidInput } from "../../model/issues";
import type { Rule } from "../../model/rules";
import { transformations } from "../../store/schema";
import { isAmong } from "../../store/settings/read";

/** Each transformation's id, under its id and under its name. */
async function transformationIds(
  db: D1Database,
  references: string[],
): Promise<Map<string, string>> {
  if (references.length === 0) return new Map();
  const { id, name } = transformations;
  const rows = await drizzle(db)
    .select({ id, name })
    .from(transformations)
    .where(or(isAmong(id, references), isAmong(name, references)));
  return new Map(
    rows.flatMap((row) => [row.id, row.name].map((reference) => [reference, row.id] as const)),
  );
}

/** Checks what a schema cannot know, and turns the names of transformations into ids. */
export async function resolveRules(env: Env, rules: Rule[]): Promise<Rule[]> {
  const ids = await transformationIds(
    env.DB,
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
    const id = ids.get(rule.transformation_id);
    if (!id)
      throw invalidInput(
        `rules[${index}].transformation_id`,
        `there is no transformation "${rule.transformation_id}"`,
      );
    return { ...rule, transformation_id: id };
  });
}
