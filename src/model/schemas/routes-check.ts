// What `fasthook apply` cannot learn by reading records.
import { z } from "zod";

const secretValue = z.strictObject({
  key: z.string().describe("A key of auth or env"),
  value: z.string(),
});

export const routesCheckInput = z.strictObject({
  secrets: z.array(
    z.strictObject({
      id: z.string().describe("Of a source, destination or transformation"),
      values: z.array(secretValue),
    }),
  ),
});

export const routesCheckSchema = z.object({
  changed: z
    .array(z.object({ id: z.string(), keys: z.array(z.string()) }))
    .describe("The values that differ from those stored"),
  max_dedup_window: z
    .number()
    .describe("The longest deduplication window that this instance takes"),
});

export type RoutesCheck = z.output<typeof routesCheckSchema>;
