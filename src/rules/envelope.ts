import type { Json } from "../model/json";
import type { HeaderMap, Message, MessageHead } from "../model/message";
import { base64Of, bodyOfBase64, isForm, isGzip, type ParsedBody, parseBody } from "./body";
import { formatQuery, isQuery, parseQuery, type Query, textOf } from "./query";

export { parseQuery, type Query } from "./query";

/** A webhook as rules see it. Read-only: several rules share one. */
export interface Envelope {
  readonly method: string;
  readonly path: string;
  readonly query: Query;
  readonly headers: HeaderMap;
  /** Parsed JSON, a form's fields, text, or opaque bytes. */
  readonly body: Json | Uint8Array;
  /** A form's values are text, like a query's. */
  readonly bodyIsForm?: boolean;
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
    return this.#parsedBody().value;
  }

  get bodyIsForm(): boolean {
    return this.#parsedBody().kind === "form";
  }

  #parsedBody(): ParsedBody {
    this.#body ??= parseBody(this.#message);
    return this.#body;
  }
}

/** Parses the body and the query once, and only if a rule reads them. Never throws. */
export function envelopeOf(message: Message): Envelope {
  return new LazyEnvelope(message);
}

export function describeMessage(message: Message): MessageDescription {
  const { method, path, query, headers } = message;
  const head = { method, path, query, parsed_query: parseQuery(query), headers };
  const parsed = parseBody(message);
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
  // The body is given as rules see it, that is, already inflated.
  if (isGzip(headers)) delete headers["content-encoding"];
  return { ...head, body: isForm(headers) && isQuery(body) ? formatQuery(body) : textOf(body) };
}
