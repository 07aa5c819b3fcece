import { z } from "zod";
import { alertSchema } from "../model/schemas/alerts";
import { auditEntrySchema } from "../model/schemas/audit";
import { connectionSchema } from "../model/schemas/connections";
import { destinationSchema } from "../model/schemas/destinations";
import {
  attemptSchema,
  eventSchema,
  executionSchema,
  requestSchema,
} from "../model/schemas/history";
import { memberSchema } from "../model/schemas/keys";
import { bulkOperationSchema } from "../model/schemas/recovery";
import { sourceSchema } from "../model/schemas/sources";
import { transformationSchema } from "../model/schemas/transformations";
import { strict } from "./input";
import type { Access, Method, Route } from "./route";

type JsonSchema = z.core.JSONSchema.BaseSchema;

const errorSchema = z.object({
  error: z.string().describe("A snake_case code"),
  message: z.string(),
  issues: z
    .array(
      z.object({
        path: z.array(z.union([z.string(), z.number()])),
        message: z.string(),
        minimum: z.number().optional(),
        maximum: z.number().optional(),
      }),
    )
    .optional()
    .describe("The fields that are wrong"),
});

/** Answers refer to these by name, so that a generated client has one type for each. */
const COMPONENTS = new Map<z.core.$ZodType, string>([
  [sourceSchema, "Source"],
  [destinationSchema, "Destination"],
  [connectionSchema, "Connection"],
  [transformationSchema, "Transformation"],
  [requestSchema, "Request"],
  [eventSchema, "Event"],
  [attemptSchema, "Attempt"],
  [executionSchema, "Execution"],
  [bulkOperationSchema, "BulkOperation"],
  [alertSchema, "Alert"],
  [auditEntrySchema, "AuditEntry"],
  [memberSchema, "Member"],
  [errorSchema, "Error"],
]);

function jsonSchema(
  schema: z.core.$ZodType,
  io: "input" | "output",
  defining?: string,
): JsonSchema {
  const { $schema: _dialect, ...converted } = z.toJSONSchema(schema, {
    io,
    unrepresentable: "any",
    override({ zodSchema, jsonSchema: node }) {
      const name = COMPONENTS.get(zodSchema);
      if (name === undefined || name === defining) return;
      for (const key of Object.keys(node)) delete node[key];
      node.$ref = `#/components/schemas/${name}`;
    },
  });
  return converted;
}

const content = (schema: z.ZodType, io: "input" | "output"): object => ({
  "application/json": { schema: jsonSchema(schema, io) },
});

function accessText(scope: Access): string {
  if (scope === "open") return "Needs no key.";
  if (scope === "key") return "Needs any key.";
  return scope === "admin" ? "Needs the admin key." : `Needs the scope ${scope}.`;
}

function parametersOf({ path, query, headers = {} }: Route): object[] {
  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const { properties = {}, required = [] } = query ? jsonSchema(query, "input") : {};
  const inQuery = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: "query",
    required: required.includes(name),
    schema,
  }));
  const inHeaders = Object.entries(headers).map(([name, description]) => ({
    name,
    in: "header",
    description,
    schema: { type: "string" },
  }));
  return [...inPath, ...inQuery, ...inHeaders];
}

function operationOf(route: Route, method: Method): object {
  const { path, summary, scope, body, response, status = 200 } = route;
  return {
    operationId: `${method.toLowerCase()}${path.replace(/\W+/g, "_")}`,
    tags: [path.split("/")[1]],
    summary,
    description: accessText(scope),
    ...(scope === "open" && { security: [] }),
    parameters: parametersOf(route),
    ...(body && {
      requestBody: {
        required: !body.safeParse({}).success,
        content: content(strict(body), "input"),
      },
    }),
    responses: {
      [status]: {
        description: "Success",
        ...(response && { content: content(response, "output") }),
      },
      default: { description: "A refusal or a failure", content: content(errorSchema, "output") },
    },
  };
}

export function openApiDocument(
  routes: readonly Route[],
  version: string,
): Record<string, unknown> {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const path = route.path.replace(/:(\w+)/g, "{$1}");
    for (const method of [route.method].flat())
      paths[path] = { ...paths[path], [method.toLowerCase()]: operationOf(route, method) };
  }
  const schemas = Object.fromEntries(
    [...COMPONENTS].map(([schema, name]) => [name, jsonSchema(schema, "output", name)]),
  );
  return {
    openapi: "3.1.0",
    info: { title: "FastHook Edge", version },
    servers: [{ url: "/v1" }],
    security: [{ apiKey: [] }],
    paths,
    components: { schemas, securitySchemes: { apiKey: { type: "http", scheme: "bearer" } } },
  };
}
