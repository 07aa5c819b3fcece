import type { Env } from "../env";
import { logError } from "../log";
import { newRequestId } from "../model/ids";
import { type Body, type HeaderMap, HOPS_HEADER } from "../model/message";
import { answerHandshake, type Inbound } from "../providers";
import type { RequestFacet } from "../store/facets";
import { bodyKey, type StoredHead, storePayload } from "../store/payloads";
import { accept } from "./accept";
import { checkMethod, checkSender, markAdmitted, type Objection } from "./admit";
import { captureSecret } from "./capture-secret";
import { withBody } from "./read-body";
import { recordRejection } from "./reject";
import { acceptedReply, errorReply, rejectedReply, responseOf } from "./replies";
import { findSource, type Source } from "./source-cache";

/** Not `new URL`, which is slower, and would re-encode what some providers sign. */
export const SOURCE_URL = /^https?:\/\/[^/]+\/in\/([^/?]*)([^?]*)\??(.*)$/s;

const MAX_HOPS = 5;
const FACETS = ([0, 1] as const).map((verified) =>
  JSON.stringify(["accepted", verified, null] satisfies RequestFacet),
);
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

/** Answers a request to a source's URL. `parts` is its match of SOURCE_URL. */
export async function receive(
  request: Request,
  parts: string[],
  env: Env,
  ctx: ExecutionContext,
): Promise<Response> {
  const [url = "", token = "", path, query = ""] = parts;
  const receivedAt = Date.now();
  let source: Source | null = null;
  try {
    source = await findSource(env, ctx, token);
    if (!source) return errorReply(404, "not_found", "There is no source at this URL");
    const headers: HeaderMap = {};
    request.headers.forEach((value, name) => {
      headers[name] = value;
    });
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
  const objection =
    checkMethod(source, head.method) ?? (source.auth && (await checkSender(env, source, inbound)));
  if (objection) return reject(objection);

  markAdmitted(source, head);
  const id = newRequestId(receivedAt);
  const payload = await storePayload(env, bodyKey(id), head, body);
  const facet = FACETS[head.verified ? 1 : 0] as string;
  await accept(env, ctx, { id, source_id: source.id, facet, ingested_at: receivedAt, ...payload });
  return acceptedReply(source, id);
}
