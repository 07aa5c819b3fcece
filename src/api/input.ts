// Input is obeyed or refused: every query and body passes through here, and an unknown key is a
// 400 whatever its schema says.
import { z } from "zod";
import { Refusal } from "../model/refusal";
import { parseInput } from "../model/schemas/issues";
import { isJsonObject, type JsonObject } from "../model/syntax/json";
import { parseBody } from "../rules/body";

export const DEFAULT_MAX_BODY_BYTES = 2 ** 20;

/** Without a schema, nothing may be given. */
export const strict = (schema: z.ZodType = z.object({})): z.ZodType =>
  schema instanceof z.ZodObject ? schema.strict() : schema;

/** FastHook's clients name their team. An instance is one team. */
export function readInput(schema: z.ZodType, { team_id: _, ...given }: JsonObject): unknown {
  return parseInput(schema, given);
}

/** A repeated parameter becomes a list, which only the parameters that take one accept. */
export function queryObject({ searchParams }: URL): JsonObject {
  const groups = Map.groupBy(searchParams, ([name]) => name);
  return Object.fromEntries(
    [...groups].map(([name, pairs]) => {
      const values = pairs.map(([, value]) => value);
      return [name, values.length > 1 ? values : (values[0] as string)];
    }),
  );
}

/** The parser's own words, which say where. A larger text may be all brackets, so is left alone. */
function syntaxError(text: string): string | undefined {
  try {
    if (text.length <= DEFAULT_MAX_BODY_BYTES) JSON.parse(text);
  } catch (error) {
    return (error as Error).message;
  }
}

/** Whatever the content type says, as curl's default is a form's. Long integers stay whole. */
export async function readJsonObject(request: Request): Promise<JsonObject> {
  const text = new TextDecoder().decode(await request.arrayBuffer()).trim() || "{}";
  const { value } = parseBody({ method: "POST", path: "/", query: "", headers: {}, body: text });
  if (isJsonObject(value)) return value;
  const cause = syntaxError(text);
  const message = cause
    ? `The body is not valid JSON: ${cause}.`
    : "The body must be a JSON object, at most 200 levels deep.";
  throw new Refusal(400, "invalid_json", message);
}
