import { z } from "zod";
import { headerNameInput, methodInput } from "./resource";

const headerMap = z.record(
  headerNameInput,
  z.string().regex(/^[\t -~]*$/, "must be printable ASCII"),
);

/** The webhook's head goes in the query, which leaves the call's body to carry its exact bytes. */
export const testSendInput = z.strictObject({
  method: methodInput.default("POST"),
  path: z.string().max(4096).default("").describe("What follows the source's URL, with any query"),
  headers: z
    .string()
    .transform((text, context): unknown => {
      try {
        return JSON.parse(text);
      } catch {
        context.addIssue("must be a JSON object");
        return z.NEVER;
      }
    })
    .pipe(headerMap)
    .optional()
    .describe("The webhook's headers, as a JSON object"),
});

export const testSendSchema = z.object({
  status: z.number().describe("What the source answered"),
  body: z.string(),
  request_id: z.string().nullable().describe("Null if the source's reply does not tell it"),
});

export type TestSendResult = z.output<typeof testSendSchema>;
