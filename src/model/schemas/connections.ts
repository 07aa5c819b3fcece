import { z } from "zod";
import { idList, timeOutput } from "./common";
import { destinationSchema } from "./destinations";
import {
  namedFields,
  namedInput,
  namedListInput,
  nameInput,
  referenceInput,
  switchInput,
  withReadOnly,
} from "./resource";
import { rulesSchema } from "./rules";
import { sourceSchema } from "./sources";

const endInput = z.object({ id: referenceInput });

/** `{id}`, or the whole record as it was read. Anything between would be an attempt to edit it. */
const embedded = (noun: string, record: z.ZodObject): z.ZodOptional<typeof endInput> =>
  withReadOnly(endInput, record)
    .refine(
      (end) => "created_at" in end || Object.keys(end).every((key) => ["id", "name"].includes(key)),
      `takes only an id; change the ${noun} itself with PATCH /${noun}s/:id`,
    )
    .optional();

/** Creating one takes both ends, each as `x_id` or as `x: {id}`. They cannot be changed later. */
export const connectionInput = z.object({
  ...namedInput,
  name: nameInput.nullish().describe("By default <source>-to-<destination>"),
  source_id: referenceInput.optional(),
  source: embedded("source", sourceSchema),
  destination_id: referenceInput.optional(),
  destination: embedded("destination", destinationSchema),
  rules: rulesSchema.nullish().describe("Replaced whole"),
  paused_at: switchInput,
  disabled_at: switchInput,
});
export const connectionPatch = connectionInput;

export const connectionSchema = z.object({
  ...namedFields,
  source_id: z.string(),
  destination_id: z.string(),
  source: sourceSchema,
  destination: destinationSchema,
  rules: rulesSchema,
  paused_at: timeOutput.nullable(),
  disabled_at: timeOutput.nullable(),
});

export const connectionListInput = namedListInput.extend({
  source_id: idList.optional(),
  destination_id: idList.optional(),
});

export type Connection = z.output<typeof connectionSchema>;
export type ConnectionInput = z.input<typeof connectionInput>;
export type ConnectionPatch = z.output<typeof connectionPatch>;
