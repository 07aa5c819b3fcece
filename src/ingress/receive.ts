import type { Env } from "../env";
import { logError } from "../log";
import { type Body, type HeaderMap, HOPS_HEADER } from "../model/message";
import type { Accepted } from "../model/rpc/log-entry";
import { newRequestId } from "../model/syntax/ids";
import { answerHandshake, type Inbound } from "../providers";
import { formatFacet } from "../store/log/entries";
import { bodyKey, type StoredHead, storePayload } from "../store/payloads";
import { accept } from "./accept";
import { checkAddress, checkMethod, checkSender, markAdmitted, type Objection } from "./admit";
import { captureSecret } from "./capture-secret";
import { withBody } from "./read-body";
import { recordRejection } from "./reject";
import { acceptedReply, errorReply, rejectedReply, responseOf } from "./replies";
import { findSource, type Source } from "./source-cache";

/** Not `new URL`, which is slower, and would re-encode what some providers sign. */
export const SOURCE_URL = /^https?:\/\/[^/]+\/in\/([^/?]*)([^?]*)\??(.*)$/s;

const MAX_HOPS = 5;
const ACCESS_COOKIE = "CF_Authorization=";
const FACETS = [false, true].map((verified) => formatFacet({ status: "accepted", verified }));
const DISABLED: Objection = { cause: "SOURCE_DISABLED", message: "This source is disabled" };
const TOO_LARGE: Objection = {
  cause: "PAYLOAD_TOO_LARGE",
  message: "A body may have 10 MiB at most",
};

interface Arrival {
  source: Source;
  head: StoredHead;
  url: string;
  receivedAt: number;
}

/**
 * Answers a request to a source's URL. `parts` is its match of SOURCE_URL. A test that comes
 * through the API has no sender whose address could be checked.
 */
export async function receive(
  request: Request,
  parts: string[],
  env: Env,
  ctx: ExecutionContext,
  isTest = false,
): Promise<Response> {
  const [url = "", token = "", path, query = ""] = parts;
  const receivedAt = Date.now();
  let source: Source | null = null;
  try {
    source = await findSource(env, ctx, token);
    if (!source) return errorReply(404, "not_found", "There is no source at this URL");
    if (isTest) source = { ...source, config: { ...source.config, allowed_ips: [] } };
    const headers = headersOf(request);
    const head: StoredHead = { method: request.method, path: path || "/", query, headers };
    const hops = Number(headers[HOPS_HEADER]);
    if (hops >= MAX_HOPS)
      return errorReply(
        508,
        "loop_detected",
        `This webhook has passed the gateway ${MAX_HOPS} times`,
      );
    if (hops > 0) head.hops = Math.ceil(hops);
    const arrival = { source, head, url, receivedAt };
    return await withBody(request, headers["content-length"], (body) =>
      answer(env, ctx, arrival, body),
    );
  } catch (error) {
    logError("ingress.unavailable", error, { source_id: source?.id ?? null });
    return errorReply(503, "unavailable", "The webhook could not be stored; send it again", {
      "retry-after": "5",
    });
  }
}

/** Leaves out what Cloudflare Access adds for someone who is signed in: it would open the API. */
function headersOf(request: Request): HeaderMap {
  const headers: HeaderMap = {};
  request.headers.forEach((value, name) => {
    if (name !== "cf-access-jwt-assertion" && name !== "cf-access-token") headers[name] = value;
  });
  if (headers.cookie?.includes(ACCESS_COOKIE)) {
    const cookies = headers.cookie.split(";");
    const others = cookies.filter((cookie) => !cookie.trimStart().startsWith(ACCESS_COOKIE));
    headers.cookie = others.join(";").trimStart();
  }
  return headers;
}

async function answer(
  env: Env,
  ctx: ExecutionContext,
  arrival: Arrival,
  body: Body | null,
): Promise<Response> {
  const { source, head, url, receivedAt } = arrival;
  const reject = async (objection: Objection): Promise<Response> => {
    await recordRejection(env, ctx, { ...arrival, ...objection, body });
    return rejectedReply(source, objection);
  };
  if (source.disabled) return reject(DISABLED);
  // Before the handshake, which may hand over a secret.
  const stranger = await checkAddress(env, source, head.headers);
  if (stranger) return reject(stranger);
  if (body === null) return reject(checkMethod(source, head.method) ?? TOO_LARGE);

  const inbound: Inbound = {
    method: head.method,
    path: head.path,
    query: head.query,
    headers: head.headers,
    body,
    url,
    receivedAt,
  };
  const handshake = await answerHandshake(source, inbound);
  if (handshake) {
    if (handshake.capturedSecret) await captureSecret(env, source, handshake.capturedSecret);
    return responseOf(handshake.reply);
  }
  const wrongMethod = checkMethod(source, head.method);
  // Senders check a URL this way before they save it.
  if (wrongMethod && head.method === "HEAD") return new Response(null);
  let unclaimed: Accepted["unclaimed"];
  const defer = (nonce: typeof unclaimed): void => {
    unclaimed = nonce;
  };
  const objection = wrongMethod ?? (await checkSender(env, source, inbound, defer));
  if (objection) return reject(objection);

  markAdmitted(source, head);
  const id = newRequestId(receivedAt);
  const payload = await storePayload(env, bodyKey(id), head, body);
  const facet = FACETS[head.verified ? 1 : 0] as string;
  const entry = { id, source_id: source.id, facet, ingested_at: receivedAt, ...payload };
  await accept(env, ctx, unclaimed ? { ...entry, unclaimed } : entry, source.keepsOrder);
  return acceptedReply(source, id);
}
