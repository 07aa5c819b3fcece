import {
  request as httpRequest,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type RequestOptions,
} from "node:http";
import type { Page } from "../model/common";
import { parseJson, stringifyJson } from "../model/json";
import { errorCode } from "./files";

const SILENCE_LIMIT_MS = 120_000;

export type Query = Record<string, string | number | boolean | undefined>;

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** The instance answered, and refused. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** node:http, because loading fetch takes longer than most commands. Redirects are not followed. */
export async function openRequest(
  url: URL,
  options: RequestOptions,
  body?: Uint8Array,
): Promise<IncomingMessage> {
  const request = url.protocol === "https:" ? (await import("node:https")).request : httpRequest;
  // Without a length, Node leaves the body of a GET or DELETE unframed.
  const headers = { ...options.headers, ...(body?.length && { "content-length": body.length }) };
  return new Promise((resolve, reject) => {
    const call = request(url, { timeout: SILENCE_LIMIT_MS, ...options, headers }, resolve).on(
      "error",
      reject,
    );
    call.on("timeout", () => call.destroy(new Error("no answer in time"))).end(body);
  });
}

export const describeNetworkError = (error: unknown): string =>
  errorCode(error) ?? (error as Error).message;

/** An API path with each interpolated id or name escaped. */
export const apiPath = (parts: TemplateStringsArray, ...names: string[]): string =>
  String.raw(parts, ...names.map(pathSegment));

export function pathSegment(name: string): string {
  // A URL would swallow these, and the call would go to another route.
  if (/^\.{0,2}$/.test(name)) throw new Error(`"${name}" is not an id or a name.`);
  return encodeURIComponent(name);
}

export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return given.length
    ? `${path}?${new URLSearchParams(given.map(([name, value]): [string, string] => [name, `${value}`]))}`
    : path;
}

export interface ClientOptions {
  url: string;
  apiKey: string;
  /** Where the key came from, for the message when it is refused. */
  keySource?: string;
}

/** The REST API of one instance. Paths leave out /v1. Integers beyond 2^53 are bigint, both ways. */
export class Client {
  readonly url: string;
  readonly apiKey: string;
  readonly #keySource: string;

  constructor({ url, apiKey, keySource }: ClientOptions) {
    this.url = url;
    this.apiKey = apiKey;
    this.#keySource = keySource ? ` from ${keySource}` : "";
  }

  /** The reply's bytes. Throws unless it is a success. */
  async raw(
    method: string,
    path: string,
    body?: Uint8Array,
    contentType = "application/json",
  ): Promise<Reply> {
    const headers = {
      authorization: `Bearer ${this.apiKey}`,
      ...(body && { "content-type": contentType }),
    };
    let reply: Reply;
    try {
      const response = await openRequest(
        new URL(`${this.url}/v1${path}`),
        { method, headers },
        body,
      );
      const bytes = Buffer.concat(await response.toArray());
      reply = { status: response.statusCode ?? 0, headers: response.headers, body: bytes };
    } catch (error) {
      throw this.unreachable(error);
    }
    if (reply.status >= 300) throw this.refusal(reply.status, reply.body.toString());
    return reply;
  }

  async call<T>(method: string, path: string, body?: unknown): Promise<T> {
    const reply = await this.raw(
      method,
      path,
      body === undefined ? undefined : Buffer.from(stringifyJson(body)),
    );
    try {
      return parseJson(reply.body.toString()) as T;
    } catch {
      throw this.#stranger(reply.status);
    }
  }

  get = <T>(path: string, query?: Query): Promise<T> => this.call("GET", withQuery(path, query));
  post = <T>(path: string, body?: unknown): Promise<T> => this.call("POST", path, body);
  put = <T>(path: string, body?: unknown): Promise<T> => this.call("PUT", path, body);
  patch = <T>(path: string, body?: unknown): Promise<T> => this.call("PATCH", path, body);
  delete = <T>(path: string, query?: Query): Promise<T> =>
    this.call("DELETE", withQuery(path, query));

  /** Every record of a list, fetched a page at a time. */
  async *each<T>(path: string, query?: Query): AsyncGenerator<T> {
    let cursor: string | undefined;
    do {
      const page: Page<T> = await this.get(path, { limit: 255, ...query, cursor });
      yield* page.models;
      cursor = page.next_cursor ?? undefined;
    } while (cursor);
  }

  async all<T>(path: string, query?: Query): Promise<T[]> {
    const records: T[] = [];
    for await (const record of this.each<T>(path, query)) records.push(record);
    return records;
  }

  unreachable(error: unknown): Error {
    const advice = "Start it with `fasthook serve`, or check the URL with `fasthook config`.";
    return new Error(`Cannot reach ${this.url} (${describeNetworkError(error)}). ${advice}`);
  }

  refusal(status: number, body: string): ApiError {
    if (status === 401) {
      const advice = "Pass --api-key, set FASTHOOK_API_KEY or run `fasthook login`.";
      return new ApiError(
        status,
        "unauthorized",
        `${this.url} refused the API key${this.#keySource}. ${advice}`,
      );
    }
    try {
      const { error, message } = JSON.parse(body);
      if (typeof message === "string") return new ApiError(status, error, message);
    } catch {
      // Not the API's own error; a proxy's, perhaps.
    }
    return this.#stranger(status);
  }

  #stranger(status: number): ApiError {
    const message = `${this.url} answered ${status}, but not as a FastHook Edge API does. Check the URL.`;
    return new ApiError(status, "unexpected_reply", message);
  }
}
