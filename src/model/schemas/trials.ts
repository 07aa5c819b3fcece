// Trying a rule on a sample webhook. Nothing is stored or sent.
import { z } from "zod";
import { dataSchema, logLineSchema } from "./history";
import { referenceInput, withReadOnly } from "./resource";
import { filterSchema, ruleSchema } from "./rules";
import { codeInput, envInput } from "./transformations";

const fields = z.record(z.string(), z.unknown());

/** A record's `data` and a connection's `latest_input.input` both fit. */
export const sampleInput = withReadOnly(
  z.object({
    method: z.string().optional(),
    path: z.string().optional(),
    query: z.union([z.string(), fields]).optional(),
    headers: fields.optional(),
    body: z.unknown().optional(),
    body_encoding: z.literal("base64").nullish(),
  }),
  dataSchema,
);

export const filterTestInput = z.object({
  filter: filterSchema.safeExtend({ type: z.literal("filter").optional() }),
  input: sampleInput,
});
export const filterTestSchema = z.object({ matched: z.boolean() });

export const keyTestInput = z.object({
  rule: ruleSchema.describe("A deduplicate or order rule"),
  input: sampleInput,
});
export const keyTestSchema = z.object({
  key: z.string().describe("Equal for duplicates, or for events that are sent one at a time"),
  fields: z.array(z.object({ path: z.string(), found: z.boolean() })),
});

export const transformationRunInput = z.object({
  code: codeInput
    .optional()
    .describe("Runs in place of stored code; other code gets no stored env"),
  transformation_id: referenceInput.optional(),
  env: envInput.nullish(),
  request: sampleInput,
});

export const transformationRunSchema = z.object({
  request: dataSchema
    .pick({ method: true, path: true, headers: true, body: true, body_encoding: true })
    .extend({ query: fields }),
  console: z.array(logLineSchema),
  log_level: z
    .enum(["debug", "info", "warn", "error"])
    .describe("The most severe level logged; info if nothing was"),
});

export type TransformationRun = z.output<typeof transformationRunSchema>;
