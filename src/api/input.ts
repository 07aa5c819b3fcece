import { z } from "zod";
import { parseInput } from "../model/issues";
import { isJsonObject, type JsonObject } from "../model/json";
import { Refusal } from "../model/refusal";
import { parseBody } from "../rules/body";

export const DEFAULT_MAX_BODY_BYTES = 2 ** 20;

const NO_PARAMETERS = z.strictObject({});

export const strictQuery = (schema: z.ZodObject | undefined): z.ZodObject =>
  schema?.strict() ?? NO_PARAMETERS;

export function readQuery(schema: z.ZodObject, { searchParams }: URL): unknown {
  const values = new Map<string, string>();
  for (const [name, value] of searchParams)
    values.set(name, values.has(name) ? `${values.get(name)},${value}` : value);
  // An instance is one tenant.
  values.delete("team_id");
  return parseInput(schema, Object.fromEntries(values));
}

/** The parser's own words, which say where. A larger text is not parsed unguarded: it may be all brackets. */
function syntaxError(text: string): string | undefined {
  try {
    if (text.length <= DEFAULT_MAX_BODY_BYTES) JSON.parse(text);
  } catch (error) {
    return (error as Error).message;
  }
}

/** Whatever the content type says, as curl's default is a form's. Long integers keep their digits. */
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
