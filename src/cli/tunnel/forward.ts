import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import { describeNetworkError, openRequest } from "../client";

/** The gateway takes this status for a transport error, which every retry rule retries. */
export const NO_ANSWER = 0;

const KEPT_REPLY_BYTES = 16 * 1024;
const REPLY_BODY_WAIT_MS = 1000;
const OWN_HEADERS = /^(host|connection|content-length|transfer-encoding|upgrade|expect)$/i;

export interface TunnelRequest {
  method: string;
  path: string;
  query?: string | null;
  headers: Record<string, string>;
  body?: string | null;
  bodyBase64?: string | null;
  eventId: string;
}

export interface TunnelResult {
  status: number;
  statusText: string;
  headers: IncomingHttpHeaders;
  body: string;
}

/** `what` names the argument, for the error. */
export function parseTarget(to: string, what: string): URL {
  const host = /^\d+(\/|$)/.test(to) ? "http://localhost:" : to.includes("://") ? "" : "http://";
  const text = host + to;
  if (/^https?:/i.test(text) && URL.canParse(text)) return new URL(text);
  const forms = "such as 3000, 3000/webhooks or http://localhost:3000";
  throw new Error(`${what} must be a port or an http(s) URL, ${forms}, not "${to}".`);
}

export const describeResult = ({ status, statusText }: TunnelResult): string =>
  `${status === NO_ANSWER ? "could not reach" : status} ${statusText}`;

/**
 * Only the path and query come from the frame, so no frame can name another host or leave the
 * target's path.
 */
function requestTarget(target: URL, { path, query }: TunnelRequest): string {
  const base = target.pathname.replace(/\/$/, "");
  const url = new URL(target);
  if (path && path !== "/") url.pathname = `${base}/${path.replace(/^\//, "")}`;
  if (!`${url.pathname}/`.startsWith(`${base}/`)) throw new Error(`the path leaves ${base}`);
  const search = [target.search.slice(1), query].filter(Boolean).join("&");
  return search ? `${url.pathname}?${search}` : url.pathname;
}

/** The status is the result, so a body that is huge, endless or cut off changes nothing. */
async function readStart(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  const giveUp = setTimeout(() => response.destroy(), REPLY_BODY_WAIT_MS);
  let size = 0;
  try {
    for await (const chunk of response) {
      chunks.push(chunk);
      size += chunk.length;
      if (size >= KEPT_REPLY_BYTES) break;
    }
  } catch {
    // What has arrived is kept.
  }
  clearTimeout(giveUp);
  return Buffer.concat(chunks).subarray(0, KEPT_REPLY_BYTES).toString();
}

export async function forward(target: URL, request: TunnelRequest): Promise<TunnelResult> {
  try {
    const body = request.bodyBase64
      ? Buffer.from(request.bodyBase64, "base64")
      : Buffer.from(request.body ?? "");
    const headers = Object.fromEntries(
      Object.entries(request.headers ?? {})
        .filter(([name]) => !OWN_HEADERS.test(name))
        // Node writes a header one byte per character.
        .map(([name, value]) => [name, Buffer.from(value).toString("latin1")]),
    );
    // A fresh connection each time: a kept one breaks whenever the local server restarts.
    const options = {
      method: request.method,
      path: requestTarget(target, request),
      headers,
      agent: false,
    };
    const response = await openRequest(target, options, body);
    const { statusCode: status = 0, statusMessage: statusText = "" } = response;
    return { status, statusText, headers: response.headers, body: await readStart(response) };
  } catch (error) {
    const cause = `${target.origin} (${describeNetworkError(error)})`;
    return { status: NO_ANSWER, statusText: cause, headers: {}, body: cause };
  }
}
