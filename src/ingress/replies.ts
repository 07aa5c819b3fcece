import type { RejectionCause } from "../model/vocabulary";
import { type Reply, replyFor } from "../providers";
import type { Objection } from "./admit";
import type { Source } from "./source-cache";

const CONTENT_TYPES = {
  json: "application/json",
  text: "text/plain; charset=utf-8",
  xml: "application/xml",
};
const STATUSES: Record<RejectionCause, number> = {
  SOURCE_DISABLED: 403,
  SOURCE_IP_NOT_ALLOWED: 403,
  SOURCE_METHOD_NOT_ALLOWED: 405,
  PAYLOAD_TOO_LARGE: 413,
  SOURCE_AUTH_FAILED: 401,
};

export const responseOf = ({ status, headers, body }: Reply): Response =>
  new Response(body === "" || status === 204 || status === 205 ? null : body, { status, headers });

export const errorReply = (
  status: number,
  error: string,
  message: string,
  headers?: HeadersInit,
): Response => Response.json({ error, message }, { status, headers });

const providerReply = ({ auth }: Source, outcome: "accepted" | "rejected"): Reply | null =>
  auth?.type === "PROVIDER_SIGNATURE" ? replyFor(auth.provider, outcome) : null;

export function acceptedReply(source: Source, requestId: string): Response {
  const custom = source.config.custom_response;
  if (custom) {
    // The dashboard shares this origin, so a browser must not run what the text may hold.
    const headers = {
      "content-type": CONTENT_TYPES[custom.content_type],
      "content-security-policy": "sandbox",
      "x-content-type-options": "nosniff",
    };
    return responseOf({ status: custom.status ?? 200, headers, body: custom.body });
  }
  const reply = providerReply(source, "accepted");
  return reply
    ? responseOf(reply)
    : Response.json({ ok: true, queued: true, request_id: requestId });
}

export function rejectedReply(source: Source, { cause, message }: Objection): Response {
  const reply = cause === "SOURCE_AUTH_FAILED" && providerReply(source, "rejected");
  if (reply) return responseOf(reply);
  const allow =
    cause === "SOURCE_METHOD_NOT_ALLOWED"
      ? { allow: source.config.allowed_http_methods.join(", ") }
      : undefined;
  return errorReply(STATUSES[cause], cause.toLowerCase(), message, allow);
}
