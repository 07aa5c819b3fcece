import type { HeaderMap, Message, MessageHead } from "../model/message";
import { declareUtf8, isForm } from "../model/syntax/content-type";
import type { EnvelopePart } from "../model/syntax/field-path";
import type { Json } from "../model/syntax/json";
import { base64Of, bodyOfBase64, isCompressed, type ParsedBody, parseBody } from "./body";
import { formatQuery, isQuery, parseQuery, type Query, textOf } from "./query";
import {
  AS_JSON,
  AS_TEXT,
  formReading,
  multipartReading,
  type Place,
  type Reading,
} from "./reading";

export { parseQuery, type Query } from "./query";

/** A webhook as rules see it. Read-only: several rules share one. */
export interface Envelope {
  readonly method: string;
  readonly path: string;
  readonly query: Query;
  readonly headers: HeaderMap;
  /** Parsed JSON, a form's fields, text, or opaque bytes. */
  readonly body: Json | Uint8Array;
  readonly parsedBody: ParsedBody;
  /** The body's inflated size once a rule has read it, and 0 until then. */
  readonly decodedSize: number;
  /** A part with the way to read it, for following a path or a pattern. */
  place(part: EnvelopePart): Place;
}

/** A webhook as the API shows it. */
export interface MessageDescription extends MessageHead {
  parsed_query: Query;
  body: Json;
  body_encoding: "base64" | null;
}

/** A webhook as a caller of the API writes it. */
export interface MessageInput {
  method?: string;
  path?: string;
  query?: string | object;
  headers?: Record<string, unknown>;
  body?: unknown;
  body_encoding?: "base64" | null;
}

class LazyEnvelope implements Envelope {
  readonly method: string;
  readonly path: string;
  readonly headers: HeaderMap;
  readonly #message: Message;
  #query?: Query;
  #body?: ParsedBody;
  #bodyReading?: Reading;

  constructor(message: Message) {
    this.method = message.method;
    this.path = message.path;
    this.headers = message.headers;
    this.#message = message;
  }

  get query(): Query {
    this.#query ??= parseQuery(this.#message.query);
    return this.#query;
  }

  get body(): Json | Uint8Array {
    return this.parsedBody.value;
  }

  get parsedBody(): ParsedBody {
    this.#body ??= parseBody(this.#message);
    return this.#body;
  }

  get decodedSize(): number {
    return this.#body?.size ?? 0;
  }

  place(part: EnvelopePart): Place {
    if (part !== "body") return { value: this[part], reading: AS_TEXT };
    this.#bodyReading ??= readingOf(this.parsedBody);
    return { value: this.body, reading: this.#bodyReading };
  }
}

function readingOf({ kind, fields }: ParsedBody): Reading {
  if (fields) return multipartReading(fields);
  return kind === "form" ? formReading() : AS_JSON;
}

/** Parses the body and the query once, and only if a rule reads them. Never throws. */
export function envelopeOf(message: Message): Envelope {
  return new LazyEnvelope(message);
}

export function describeMessage(
  message: Message,
  parsed: ParsedBody = parseBody(message),
): MessageDescription {
  const { method, path, query, headers } = message;
  const head = { method, path, query, parsed_query: parseQuery(query), headers };
  if (parsed.kind !== "opaque") return { ...head, body: parsed.value, body_encoding: null };
  if (typeof message.body === "string") return { ...head, body: message.body, body_encoding: null };
  return { ...head, body: base64Of(message.body), body_encoding: "base64" };
}

/** Also takes what `describeMessage` returns, so that a stored webhook can be tried on a rule. */
export function messageOf(input: MessageInput): Message {
  const { method = "POST", path, query = "" } = input;
  const headers: HeaderMap = Object.fromEntries(
    Object.entries(input.headers ?? {}).map(([name, value]) => [name.toLowerCase(), textOf(value)]),
  );
  const head = {
    method: method.toUpperCase(),
    path: path || "/",
    query: typeof query === "string" ? query.replace(/^\?/, "") : formatQuery(query),
    headers,
  };
  const body = input.body ?? "";
  if (input.body_encoding === "base64") return { ...head, body: bodyOfBase64(textOf(body)) };
  // The body is given as rules see it, that is, already decoded.
  if (isCompressed(headers)) delete headers["content-encoding"];
  declareUtf8(headers);
  return { ...head, body: isForm(headers) && isQuery(body) ? formatQuery(body) : textOf(body) };
}
