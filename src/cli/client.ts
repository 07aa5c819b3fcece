import {
  request as httpRequest,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type RequestOptions,
} from "node:http";
import { Client as ApiClient, ApiError, type Transport } from "../client/client";
import type { Query } from "../client/operations";
import { errorCode } from "./files";
import { SERVICE_TOKEN_ADVICE, serviceTokenHeaders } from "./service-token";

export { ApiError, pathSegment, withQuery } from "../client/client";
export type { Query };

const SILENCE_LIMIT_MS = 120_000;

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
  text(): Promise<string>;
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

/** Asks for a list with its payloads, or without if the key may not read them. */
export const withPayloads = <Page>(
  list: (query: { include?: "data" }) => Promise<Page>,
): Promise<Page> =>
  list({ include: "data" }).catch((error) => {
    if (error instanceof ApiError && error.status === 403) return list({});
    throw error;
  });

const overHttp: Transport<Reply> = async (url, { method, headers, body, signal }) => {
  const response = await openRequest(new URL(url), { method, headers, signal }, body);
  const bytes = Buffer.concat(await response.toArray());
  const text = async (): Promise<string> => bytes.toString();
  return { status: response.statusCode ?? 0, headers: response.headers, body: bytes, text };
};

export interface ClientOptions {
  url: string;
  apiKey: string;
  /** Where the key came from, for the message when it is refused. */
  keySource?: string;
}

/** The package's client, over node:http and with errors that say what to type next. */
export class Client extends ApiClient<Reply> {
  readonly apiKey: string;
  readonly #keySource: string;

  constructor({ url, apiKey, keySource }: ClientOptions) {
    super({ url, apiKey, headers: serviceTokenHeaders() }, overHttp);
    this.apiKey = apiKey;
    this.#keySource = keySource ? ` from ${keySource}` : "";
  }

  override unreachable(error: unknown): Error {
    const advice = "Start it with `fasthook serve`, or check the URL with `fasthook config`.";
    return new Error(`Cannot reach ${this.url} (${describeNetworkError(error)}). ${advice}`);
  }

  override refusal(status: number, body: string): ApiError {
    const error = super.refusal(status, body);
    if (error.code === "unexpected_reply" && [302, 401, 403].includes(status))
      return new ApiError(status, error.code, `${error.message} ${SERVICE_TOKEN_ADVICE}`);
    if (status !== 401) return error;
    const advice = "Pass --api-key, set FASTHOOK_API_KEY or run `fasthook login`.";
    const message = `${this.url} refused the API key${this.#keySource}. ${advice}`;
    return new ApiError(status, "unauthorized", message);
  }
}
