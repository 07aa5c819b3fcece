// Hides the fields that a source's `config.redact` names. Where a body's shape is not the expected
// one, this hides more rather than less: a key matches in any letter case and in every item of a
// list, and a body whose fields cannot be read is hidden whole.

import type { Message } from "../model/message";
import { REDACTED } from "../model/settings";
import { declareUtf8 } from "../model/syntax/content-type";
import {
  type EnvelopePart,
  EVERY_ITEM,
  type FieldPath,
  type PathStep,
} from "../model/syntax/field-path";
import { isJsonObject, type Json, readJson, stringifyJson } from "../model/syntax/json";
import { parseBody } from "./body";
import { isIndex } from "./fields";
import { formatQuery, parseQuery } from "./query";

type Steps = PathStep[];

/** An unkeyed hash of the body would confirm a guess at what is hidden. */
const DIGEST_HEADERS = ["content-md5", "digest", "content-digest", "repr-digest"];
const HIDDEN_BODY = stringifyJson(REDACTED);

/** What is left of the paths that lead through a key or an index. */
function beyond(paths: Steps[], key: string, isItem: boolean): Steps[] {
  return paths.flatMap((steps) => {
    const [step, ...rest] = steps as [PathStep];
    if (step === EVERY_ITEM || step.toLowerCase() === key.toLowerCase()) return [rest];
    return isItem && !isIndex(step) ? [steps] : [];
  });
}

function redacted(value: Json, paths: Steps[]): Json {
  if (paths.length === 0) return value;
  if (paths.some((steps) => steps.length === 0)) return REDACTED;
  if (Array.isArray(value))
    return value.map((item, index) => redacted(item, beyond(paths, `${index}`, true)));
  if (isJsonObject(value)) {
    const fields = Object.entries(value);
    return Object.fromEntries(
      fields.map(([key, field]) => [key, redacted(field, beyond(paths, key, false))]),
    );
  }
  if (typeof value !== "string" || !/^\s*[{[]/.test(value)) return value;
  // Text that holds JSON, as a form's `payload` does.
  const inner = readJson(value);
  return inner === undefined ? REDACTED : stringifyJson(redacted(inner, paths));
}

/** Headers and query parameters are hidden by their name, whatever follows it in a path. */
function redactedByName<Fields extends object>(fields: Fields, paths: Steps[]): Fields {
  const names = paths.map((steps): Steps => [steps[0] ?? EVERY_ITEM]);
  return redacted(fields as Json, names) as Fields;
}

/**
 * Always written anew: the sender's text may hold more than its parsed value, as a repeated key.
 */
function redactedBody(message: Message, paths: Steps[]): string {
  if (paths.some((steps) => steps.length === 0)) return HIDDEN_BODY;
  const parsed = parseBody(message);
  if (parsed.fields) return stringifyJson(redacted(parsed.fields, paths));
  if (parsed.kind === "json") return stringifyJson(redacted(parsed.value, paths));
  // Senders that name no content type often get a form's, whatever they send.
  const isForm = parsed.kind === "form" && !/^\s*[{[<]/.test(parsed.text);
  return isForm ? formatQuery(redacted(parsed.value, paths) as object) : HIDDEN_BODY;
}

export function redactMessage(message: Message, fields: FieldPath[]): Message {
  const pathsIn = (part: EnvelopePart): Steps[] =>
    fields.filter((field) => field.part === part).map(({ steps }) => steps);
  const [inQuery, inBody] = [pathsIn("query"), pathsIn("body")];
  const headers = { ...message.headers };
  let { body, query } = message;
  if (inQuery.length > 0) query = formatQuery(redactedByName(parseQuery(query), inQuery));
  if (inBody.length > 0 && body.length > 0) {
    body = redactedBody(message, inBody);
    delete headers["content-encoding"];
    declareUtf8(headers);
  }
  const digests = inBody.length > 0 ? DIGEST_HEADERS.map((name) => [name]) : [];
  return {
    method: message.method,
    path: pathsIn("path").length > 0 ? `/${REDACTED}` : message.path,
    query,
    headers: redactedByName(headers, [...pathsIn("headers"), ...digests]),
    body,
  };
}

/** For a transformation's output, in which a hidden field may be anywhere and in any form. */
export const hiddenWhole = ({ method }: Message): Message => ({
  method,
  path: `/${REDACTED}`,
  query: "",
  headers: {},
  body: HIDDEN_BODY,
});
