import { parseJson, stringifyJson } from "../model/syntax/json";
import type { Call, CallOptions, ListArguments, Listed, ListPath, Query } from "./operations.js";

const PAGE_SIZE = 255;

export interface ClientOptions {
  /** Such as `https://hooks.example.com`; empty for a page that the instance itself serves. */
  url: string;
  apiKey?: string;
  /** Sent with every call. */
  headers?: Record<string, string>;
}

/** As much of a `Response` as the client reads. */
export interface Reply {
  status: number;
  text(): Promise<string>;
}

/** As much of `fetch` as the client uses. */
export type Transport<Result extends Reply> = (
  url: string,
  init: {
    method: string;
    headers: Record<string, string>;
    body?: Uint8Array<ArrayBuffer>;
    signal?: AbortSignal;
    redirect: "manual";
  },
) => Promise<Result>;

export class ApiError extends Error {
  override name = "ApiError";

  constructor(
    /** Zero when there was no answer. The call may still have taken effect. */
    readonly status: number,
    readonly code: string,
    message: string,
    /** The whole of the API's answer. */
    readonly body: Record<string, unknown> = {},
  ) {
    super(message);
  }
}

export function pathSegment(name: string): string {
  // A URL would swallow these, and the call would go to another route.
  if (/^\.{0,2}$/.test(name)) throw new Error(`"${name}" is not an id or a name.`);
  return encodeURIComponent(name);
}

/** Leaves out what is null or undefined. */
export function withQuery(path: string, query: Query = {}): string {
  const search = new URLSearchParams();
  for (const [name, value] of Object.entries(query)) {
    if (value === undefined || value === null) continue;
    const isObject = typeof value === "object" && !Array.isArray(value);
    search.set(name, isObject ? stringifyJson(value) : `${value}`);
  }
  return search.size > 0 ? `${path}?${search}` : path;
}

/**
 * Paths leave out /v1. Integers beyond 2^53 are bigint, both ways. Nothing is retried, and
 * redirects are not followed, so the key goes to no other address.
 */
export class Client<Result extends Reply = Response> {
  readonly url: string;
  readonly #headers: Record<string, string>;
  readonly #transport: Transport<Result>;

  constructor({ url, apiKey, headers }: ClientOptions, transport: Transport<Result>) {
    this.url = url.replace(/(\/v1)?\/?$/, "");
    this.#headers = { ...(apiKey && { authorization: `Bearer ${apiKey}` }), ...headers };
    this.#transport = transport;
  }

  GET: Call<"GET"> = this.#method("GET");
  POST: Call<"POST"> = this.#method("POST");
  PUT: Call<"PUT"> = this.#method("PUT");
  PATCH: Call<"PATCH"> = this.#method("PATCH");
  DELETE: Call<"DELETE"> = this.#method("DELETE");

  #method(method: string): (path: string, ...options: unknown[]) => Promise<never> {
    return (path, options) => this.request(method, path, options as CallOptions);
  }

  /** Every record of a list, fetched a page at a time. */
  async *list<Path extends ListPath>(
    path: Path,
    ...[given]: ListArguments<Path>
  ): AsyncGenerator<Listed<Path>> {
    const options = (given ?? {}) as CallOptions;
    let query: Query | undefined = { limit: PAGE_SIZE, ...options.query };
    while (query) {
      type Page = { models: Listed<Path>[]; next_cursor: string | null };
      const page: Page = await this.request("GET", path, { ...options, query });
      yield* page.models;
      query = page.next_cursor ? { ...query, cursor: page.next_cursor } : undefined;
    }
  }

  async listAll<Path extends ListPath>(
    path: Path,
    ...options: ListArguments<Path>
  ): Promise<Listed<Path>[]> {
    const records: Listed<Path>[] = [];
    for await (const record of this.list(path, ...options)) records.push(record);
    return records;
  }

  /** For a path that is known only at run time. The caller says what the answer's type is. */
  async request<Answer>(method: string, path: string, options?: CallOptions): Promise<Answer> {
    const reply = await this.send(method, path, options);
    const text = await this.#reach(reply.text(), options?.signal);
    try {
      return parseJson(text) as Answer;
    } catch {
      throw this.refusal(reply.status, text);
    }
  }

  /** For an answer that is not JSON, such as a raw body. Throws unless it is a success. */
  async send(method: string, path: string, options: CallOptions = {}): Promise<Result> {
    const { params, query, body, signal } = options;
    const filled = params
      ? path.replace(/\{(\w+)\}/g, (_, name: string) => pathSegment(params[name] ?? ""))
      : path;
    const isJson = body !== undefined && !(body instanceof Uint8Array);
    const bytes = isJson ? new TextEncoder().encode(stringifyJson(body)) : body;
    const call = this.#transport(`${this.url}/v1${withQuery(filled, query)}`, {
      method,
      headers: {
        ...(isJson && { "content-type": "application/json" }),
        ...this.#headers,
        ...options.headers,
      },
      body: bytes as Uint8Array<ArrayBuffer> | undefined,
      signal,
      redirect: "manual",
    });
    const reply = await this.#reach(call, signal);
    if (reply.status >= 200 && reply.status < 300) return reply;
    throw this.refusal(reply.status, await reply.text().catch(() => ""));
  }

  #reach<Value>(call: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
    return call.catch((error) => {
      throw signal?.aborted ? signal.reason : this.unreachable(error);
    });
  }

  /** The error for a call that got no answer. */
  unreachable(cause: unknown): Error {
    const message = `Cannot reach ${this.url || "the gateway"}.`;
    return Object.assign(new ApiError(0, "unreachable", message), { cause });
  }

  /** The error for an answer that is not a success. */
  refusal(status: number, text: string): ApiError {
    try {
      const body = JSON.parse(text);
      if (typeof body.message === "string")
        return new ApiError(status, body.error, body.message, body);
    } catch {
      // Not the API's own error; a proxy's, perhaps.
    }
    const who = this.url || "The server";
    const message = `${who} answered ${status}, but not as a FastHook Edge API does.`;
    return new ApiError(status, "unexpected_reply", `${message} Check the URL.`);
  }
}
