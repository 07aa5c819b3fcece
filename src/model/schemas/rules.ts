import { z } from "zod";
import { MAX_WAIT_MS } from "../rule-limits";
import { ENVELOPE_PARTS, type EnvelopePart, parseFieldPath } from "../syntax/field-path";
import { patternIssues } from "../syntax/filter";
import { stringifyJson } from "../syntax/json";
import { parseStatusPattern } from "../syntax/status-pattern";

export { DEFAULT_MAX_DEDUP_WINDOW_MS } from "../rule-limits";

const MAX_LIST_LENGTH = 100;
const MAX_RULES = 50;
/** Each is compiled in every isolate that routes the connection, and run on every webhook. */
const MAX_REGEXES = 100;

const pattern = (part: EnvelopePart): z.ZodOptional<z.ZodUnknown> =>
  z
    .unknown()
    .superRefine((value, context) => {
      for (const issue of patternIssues(part, value))
        context.addIssue({ code: "custom", ...issue });
    })
    .optional()
    .describe("A value to equal, or an object of keys and operators such as $in");

const targets = {
  body: pattern("body"),
  headers: pattern("headers"),
  query: pattern("query"),
  path: pattern("path"),
  method: pattern("method"),
};
const NEEDS_TARGET = `A filter needs at least one of ${ENVELOPE_PARTS.join(", ")}`;
const hasTarget = (filter: Record<string, unknown>): boolean =>
  ENVELOPE_PARTS.some((part) => filter[part] !== undefined);

const fieldPaths = z
  .array(
    z
      .string()
      .max(500)
      .refine((path) => parseFieldPath(path) !== null, {
        error: ({ input }) =>
          `${JSON.stringify(input)} is not a field path; write one like body.id, ` +
          "body.items[*].id, headers.x-id, query.id, path or method",
      }),
  )
  .max(MAX_LIST_LENGTH);

const statusPattern = z
  .union([z.int(), z.string().max(20)])
  .refine((code) => parseStatusPattern(code) !== null, {
    error: ({ input }) =>
      `${JSON.stringify(input)} is not a status pattern; ` +
      'write one like 429, "500-599", ">=500" or "!501"',
  });

const strategy = z
  .preprocess(
    (name) => (typeof name === "string" ? name.toLowerCase() : name),
    z.enum(["linear", "exponential"]),
  )
  .optional();

const milliseconds = (min: number): z.ZodInt =>
  z.int().min(min).max(MAX_WAIT_MS).describe("Milliseconds");

export const filterSchema = z.strictObject(targets).refine(hasTarget, NEEDS_TARGET);

const filterRule = z
  .strictObject({ type: z.literal("filter"), ...targets })
  .refine(hasTarget, NEEDS_TARGET);

const deduplicateRule = z
  .strictObject({
    type: z.literal("deduplicate"),
    window: milliseconds(1000),
    include_fields: fieldPaths.optional(),
    exclude_fields: fieldPaths.optional(),
  })
  .refine((rule) => !(rule.include_fields?.length && rule.exclude_fields?.length), {
    path: ["exclude_fields"],
    error: "Give include_fields or exclude_fields, not both",
  });

const transformRule = z.strictObject({
  type: z.literal("transform"),
  transformation_id: z.string().min(1).max(200),
});

const delayRule = z.strictObject({ type: z.literal("delay"), delay: milliseconds(0) });

const retryRule = z.strictObject({
  type: z.literal("retry"),
  strategy,
  interval: milliseconds(0).optional(),
  count: z.int().min(0).max(100),
  response_status_codes: z.array(statusPattern).max(MAX_LIST_LENGTH).optional(),
});

const orderRule = z.strictObject({ type: z.literal("order"), key_fields: fieldPaths.optional() });

const fairRule = z
  .strictObject({
    type: z.literal("fair"),
    key_fields: fieldPaths.min(1, "must list at least one field, such as body.tenant"),
    rate_limit: z.int().min(1).max(1_000_000).optional().describe("Attempts of one key per period"),
    rate_limit_period: z.enum(["second", "minute", "hour", "day"]).optional(),
    max_concurrency: z.int().min(1).max(1000).optional().describe("Events of one key in flight"),
  })
  .refine((rule) => rule.rate_limit || !rule.rate_limit_period, {
    path: ["rate_limit"],
    error: "is required with rate_limit_period",
  });

export const ruleSchema = z.discriminatedUnion("type", [
  filterRule,
  deduplicateRule,
  transformRule,
  delayRule,
  retryRule,
  orderRule,
  fairRule,
]);

/** Checked before the rules themselves, which would compile every regex. */
const withinLimits = (rules: unknown, context: z.RefinementCtx): unknown => {
  if (!Array.isArray(rules)) return rules;
  if (rules.length > MAX_RULES) context.addIssue(`A connection takes ${MAX_RULES} rules at most`);
  else if (stringifyJson(rules).split('"$regex":').length - 1 > MAX_REGEXES) {
    context.addIssue(`A connection's filters take ${MAX_REGEXES} $regex patterns at most`);
  }
  return rules;
};

const distinctRules = z.array(ruleSchema).superRefine((rules, context) => {
  const seen = new Set<string>();
  for (const [index, { type }] of rules.entries()) {
    if (seen.has(type)) {
      context.addIssue({
        code: "custom",
        path: [index, "type"],
        message: `A connection takes only one ${type} rule`,
      });
    }
    if (type !== "filter" && type !== "transform") seen.add(type);
  }
});

export const rulesSchema = z.preprocess(withinLimits, distinctRules);

export type Filter = z.infer<typeof filterSchema>;
export type Rule = z.infer<typeof ruleSchema>;
export type FilterRule = z.infer<typeof filterRule>;
export type DeduplicateRule = z.infer<typeof deduplicateRule>;
export type TransformRule = z.infer<typeof transformRule>;
export type DelayRule = z.infer<typeof delayRule>;
export type RetryRule = z.infer<typeof retryRule>;
export type OrderRule = z.infer<typeof orderRule>;
export type FairRule = z.infer<typeof fairRule>;
