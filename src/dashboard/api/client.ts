import { parseJson, stringifyJson } from "../../model/json";

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
export type Params = Record<string, string | number | undefined>;

export class ApiError extends Error {
  constructor(
    /** Zero when there was no answer. */
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Leaves out what is empty. */
export function withQuery(path: string, params: Params): string {
  const query = new URLSearchParams(
    Object.entries(params).flatMap(([name, value]) => (value ? [[name, `${value}`]] : [])),
  );
  return query.size ? `${path}?${query}` : path;
}

export async function send(
  method: Method,
  path: string,
  body?: unknown,
  signal?: AbortSignal,
): Promise<Response> {
  const response = await fetch(`/v1${path}`, {
    method,
    signal,
    // Another site cannot send this header, so the API takes the cookie only with it.
    headers: {
      "x-fasthook-ui": "1",
      ...(body !== undefined && { "content-type": "application/json" }),
    },
    body: body === undefined ? undefined : stringifyJson(body),
  }).catch(() => {
    throw new ApiError(0, "The gateway cannot be reached.");
  });
  if (response.ok) return response;
  const refusal: { message?: string } = await response.json().catch(() => ({}));
  throw new ApiError(
    response.status,
    refusal.message ?? `The gateway answered ${response.status}.`,
  );
}

export async function call<Result>(
  method: Method,
  path: string,
  body?: unknown,
  signal?: AbortSignal,
): Promise<Result> {
  const response = await send(method, path, body, signal);
  return parseJson(await response.text()) as Result;
}
