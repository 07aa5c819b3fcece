import { z } from "zod";
import { methodInput, nameInput } from "../../model/schemas/resource";

const fields = z.record(z.string(), z.unknown());

const messageFields = {
  method: methodInput.optional(),
  path: z.string().startsWith("/", "must start with /").optional(),
  query: z.union([z.string(), fields]).optional(),
  headers: fields.optional(),
  body: z.unknown().optional(),
};

const sampleEntry = z
  .strictObject({
    ...messageFields,
    body_file: z.string().min(1).optional().describe("The exact body, relative to this file"),
  })
  .refine(
    ({ body, body_file }) => body === undefined || body_file === undefined,
    "takes either body or body_file",
  );

export const OUTCOMES = ["delivered", "filtered", "duplicate", "failed", "rejected"] as const;

const expectationEntry = z
  .strictObject({
    outcome: z.enum(OUTCOMES).default("delivered"),
    ...messageFields,
    headers: fields.optional().describe("Only these are compared; null is for one that is absent"),
    error: z.string().optional().describe("Text that the script's error contains"),
  })
  .superRefine(({ outcome, ...rest }, context) => {
    for (const key of Object.keys(rest)) {
      const needed = key === "error" ? "failed" : "delivered";
      if (outcome === needed) continue;
      context.addIssue({ code: "custom", path: [key], message: `goes with the outcome ${needed}` });
    }
  });

export const testEntry = z.strictObject({
  name: nameInput,
  source: nameInput,
  after: sampleEntry.optional().describe("A webhook that came just before, to test deduplication"),
  request: sampleEntry,
  expect: z
    .record(z.string(), expectationEntry)
    .refine((expected) => Object.keys(expected).length > 0, "must name a connection")
    .describe("By the name of a connection"),
});

export type TestEntry = z.output<typeof testEntry>;
export type Sample = z.output<typeof sampleEntry>;
export type Expectation = z.output<typeof expectationEntry>;
