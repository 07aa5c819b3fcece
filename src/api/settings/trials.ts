import type { z } from "zod";
import { MAX_BODY_BYTES } from "../../model/message";
import { Refusal } from "../../model/refusal";
import { invalidInput } from "../../model/schemas/issues";
import {
  filterTestInput,
  filterTestSchema,
  keyTestInput,
  keyTestSchema,
  type TransformationRun,
  transformationRunInput,
  transformationRunSchema,
} from "../../model/schemas/trials";
import { describeMessage, envelopeOf, messageOf } from "../../rules/envelope";
import { compileFilter } from "../../rules/filter";
import { compileDedupKey, compileOrderKey, hasField } from "../../rules/keys";
import type { LogLine, Script } from "../../rules/sandbox";
import { unsealOrNull } from "../../store/sealing";
import { TRANSFORMATIONS } from "../../store/settings/kinds";
import { requireRow } from "../../store/settings/read";
import { requireScope } from "../auth/identify";
import { type Call, type Route, route } from "../route";
import { type ScriptEnv, unredactedEnv } from "./transformations";

/** Room for the largest webhook in base64. */
const MAX_SAMPLE_BYTES = 1.5 * MAX_BODY_BYTES;

async function scriptOf({
  env,
  caller,
  body,
}: Call<unknown, unknown, z.output<typeof transformationRunInput>>): Promise<Script> {
  const { code, transformation_id: reference } = body;
  const row = reference === undefined ? null : await requireRow(env.DB, TRANSFORMATIONS, reference);
  // The caller's own code could print a stored env.
  if (code !== undefined && code !== row?.code)
    return { code, env: unredactedEnv(body.env ?? {}, null) };
  if (!row) throw invalidInput("code", "give code or transformation_id");
  const stored = caller.scopes.includes("control:write")
    ? unsealOrNull<ScriptEnv>(env, row.env)
    : null;
  if (body.env !== undefined) return { code: row.code, env: unredactedEnv(body.env ?? {}, stored) };
  if (row.env !== null)
    requireScope(caller, "control:write", "Running a transformation with its stored env");
  return { code: row.code, env: stored ?? {} };
}

function logLevel(logs: LogLine[]): TransformationRun["log_level"] {
  const levels = new Set(logs.map(({ type }) => (type === "log" ? "info" : type)));
  return (["error", "warn", "info", "debug"] as const).find((level) => levels.has(level)) ?? "info";
}

export const trialRoutes: Route[] = [
  route({
    method: "POST",
    path: "/filters/test",
    summary: "Try a filter on a sample webhook",
    scope: "control:read",
    audited: false,
    body: filterTestInput,
    maxBodyBytes: MAX_SAMPLE_BYTES,
    response: filterTestSchema,
    handler: ({ body }) => ({
      matched: compileFilter(body.filter)(envelopeOf(messageOf(body.input))),
    }),
  }),
  route({
    method: "POST",
    path: "/keys/test",
    summary: "Try a deduplicate or order rule's key on a sample webhook",
    scope: "control:read",
    audited: false,
    body: keyTestInput,
    maxBodyBytes: MAX_SAMPLE_BYTES,
    response: keyTestSchema,
    handler({ body: { rule, input } }) {
      const hasKeyFields = rule.type === "order" || rule.type === "fair";
      if (rule.type !== "deduplicate" && !hasKeyFields) {
        throw invalidInput("rule.type", "must be deduplicate, order or fair");
      }
      const envelope = envelopeOf(messageOf(input));
      const keyOf = hasKeyFields ? compileOrderKey(rule) : compileDedupKey(rule);
      const paths = hasKeyFields ? rule.key_fields : (rule.include_fields ?? rule.exclude_fields);
      return {
        key: keyOf(envelope),
        fields: (paths ?? []).map((path) => ({ path, found: hasField(envelope, path) })),
      };
    },
  }),
  route({
    method: ["PUT", "POST"],
    path: "/transformations/run",
    summary: "Try a transformation on a sample webhook",
    scope: "control:read",
    audited: false,
    body: transformationRunInput,
    maxBodyBytes: MAX_SAMPLE_BYTES,
    response: transformationRunSchema,
    async handler(call) {
      const script = await scriptOf(call);
      const { runScript } = await import("../../rules/sandbox");
      const result = await runScript(script, messageOf(call.body.request));
      if (!result.ok)
        throw new Refusal(400, "transformation_failed", result.error, { console: result.logs });
      const { parsed_query, ...request } = describeMessage(result.message);
      return {
        request: { ...request, query: parsed_query },
        console: result.logs,
        log_level: logLevel(result.logs),
      };
    },
  }),
];
