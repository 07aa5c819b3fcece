// Some text holds fields of its own: a form field may be JSON, as in GitHub's and Slack's
// `payload=`, and a multipart body has parts. Such a value stays text for scripts, string operators
// and keys. Only a path that goes on past it sees the fields inside.
import { type Json, type JsonObject, readJson } from "../model/syntax/json";

/** How to read the values at one place of a webhook. */
export interface Reading {
  /** Numbers are written as text here, as in a header, a query or a form. */
  readonly fromText: boolean;
  /** The fields that a value holds inside, if it is one that does. */
  readonly open?: (value: unknown) => Place | undefined;
}

export interface Place {
  readonly value: unknown;
  readonly reading: Reading;
}

export const AS_JSON: Reading = { fromText: false };
export const AS_TEXT: Reading = { fromText: true };

/** For one form: it remembers the fields that it has parsed. */
export function formReading(): Reading {
  const parsed = new Map<string, Json | undefined>();
  const open = (text: unknown): Place | undefined => {
    if (typeof text !== "string" || !/^\s*[{[]/.test(text)) return undefined;
    if (!parsed.has(text)) parsed.set(text, readJson(text));
    const value = parsed.get(text);
    return value === undefined ? undefined : { value, reading: AS_JSON };
  };
  return { fromText: true, open };
}

export function multipartReading(fields: JsonObject): Reading {
  const inside = { value: fields, reading: formReading() };
  return { fromText: false, open: () => inside };
}
