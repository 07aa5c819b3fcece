import { z } from "zod";
import { alertSettingsSchema } from "../../model/schemas/alerts";
import { destinationInput } from "../../model/schemas/destinations";
import { namedInput, nameInput } from "../../model/schemas/resource";
import { ruleSchema, type TransformRule } from "../../model/schemas/rules";
import { sourceInput } from "../../model/schemas/sources";
import { transformationInput } from "../../model/schemas/transformations";
import { testEntry } from "./test-schema";

// No entry has paused_at or disabled_at: those belong to whoever is handling an incident.
const fields = { name: true, description: true, type: true, config: true } as const;
const sourceEntry = z.strictObject(sourceInput.pick(fields).shape);
const destinationEntry = z.strictObject(destinationInput.pick(fields).shape);

const transformationEntry = z
  .strictObject({
    ...transformationInput.shape,
    file: z.string().min(1).optional().describe("The script, relative to this file"),
    code: transformationInput.shape.code.optional(),
    env: transformationInput.shape.env.describe("Names to text, for context.env"),
  })
  .refine(
    ({ file, code }) => (file === undefined) !== (code === undefined),
    "needs either file or code",
  );

const transformByName = z.strictObject({ type: z.literal("transform"), transformation: nameInput });
type OtherRule = Exclude<(typeof ruleSchema.options)[number], z.ZodType<TransformRule>>;
const otherRules = ruleSchema.options.filter(
  (rule): rule is OtherRule => rule.shape.type.value !== "transform",
);
const ruleEntry = z.discriminatedUnion("type", [transformByName, ...otherRules]);

const connectionEntry = z.strictObject({
  ...namedInput,
  name: nameInput.optional().describe("By default <source>-to-<destination>"),
  source: nameInput,
  destination: nameInput,
  rules: z.array(ruleEntry).nullish(),
});

export const routeFileSchema = z.strictObject({
  $schema: z.string().optional(),
  sources: z.array(sourceEntry).nullish(),
  destinations: z.array(destinationEntry).nullish(),
  transformations: z.array(transformationEntry).nullish(),
  connections: z.array(connectionEntry).nullish(),
  alerts: alertSettingsSchema.omit({ version: true }).partial().nullish(),
  tests: z.array(testEntry).nullish().describe("For `fasthook test`"),
});

/** Editors see a file before its variables are filled in, and before it is laid over others. */
function loosen({ jsonSchema: node }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (node.properties?.name) delete node.required;
  const takesVariable = node.enum || ["number", "integer", "boolean"].includes(`${node.type}`);
  if (!takesVariable) return;
  const { description, ...strict } = node;
  for (const key of Object.keys(strict)) delete node[key];
  node.anyOf = [strict, { type: "string", pattern: "^\\$\\{" }];
}

export const jsonSchema = (): object => ({
  title: "FastHook Edge routes",
  ...z.toJSONSchema(routeFileSchema, {
    io: "input",
    target: "draft-7",
    unrepresentable: "any",
    override: loosen,
  }),
});

export type RouteFile = z.output<typeof routeFileSchema>;
export type SourceEntry = z.output<typeof sourceEntry>;
export type DestinationEntry = z.output<typeof destinationEntry>;
export type TransformationEntry = z.output<typeof transformationEntry>;
export type ConnectionEntry = z.output<typeof connectionEntry>;
export type RuleEntry = z.output<typeof ruleEntry>;
