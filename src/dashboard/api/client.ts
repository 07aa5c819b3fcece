// The dashboard's use of the shared client: signed in by cookie, with a time limit on every call.
import { ApiError, withQuery as addQuery, type CallOptions, createClient } from "../../client";
import { randomText } from "../../model/syntax/ids";
import { stringifyJson } from "../../model/syntax/json";

export { ApiError };

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
export type Params = Record<string, string | number | undefined>;

const TIMEOUT_MS = 60_000;

export const client = createClient({
  url: "",
  // Another site cannot send this header, so the API takes the cookie only with it.
  headers: { "x-fasthook-ui": "1" },
  fetch(url, { signal, ...init }) {
    const signals = [AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])];
    return fetch(url, { ...init, signal: AbortSignal.any(signals) });
  },
});

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof ApiError && error.status === status;

/** The gateway did not say yes or no, so a change may or may not have been made. */
export const isOutage = (error: unknown): boolean =>
  error instanceof ApiError && (error.status === 0 || error.status >= 500);

/** An empty control adds no parameter. */
export const withQuery = (path: string, params: Params): string =>
  addQuery(path, Object.fromEntries(Object.entries(params).filter(([, value]) => value)));

/** For a path that is put together at run time. */
export const call = <Result>(
  method: Method,
  path: string,
  body?: unknown,
  options?: CallOptions,
): Promise<Result> => client.request(method, path, { ...options, body });

/** The idempotency key of each call whose outcome is not known yet. */
const unanswered = new Map<string, string>();

/** A POST that takes effect once, however often it is repeated before its answer arrives. */
export async function postOnce<Result>(path: string, body: object, key?: string): Promise<Result> {
  const request = `${path} ${stringifyJson(body)}`;
  const chosen = unanswered.get(request) ?? key ?? randomText(26);
  unanswered.set(request, chosen);
  try {
    const headers = { "idempotency-key": chosen };
    const result = await call<Result>("POST", path, body, { headers });
    unanswered.delete(request);
    return result;
  } catch (error) {
    if (!isOutage(error)) unanswered.delete(request);
    throw error;
  }
}
