// The HTTP request of an attempt: one webhook as it was received, or a batch as a JSON array.
import { createHash } from "node:crypto";
import { type Body, type HeaderMap, HOPS_HEADER } from "../model/message";
import { oldSecrets } from "../model/rotation";
import { type Dispatch, type Target, triggerOf } from "../model/rpc/dispatch";
import type { SigningSecrets } from "../model/settings";
import { recordId } from "../model/syntax/ids";
import { refreshSignature, standardWebhookHeaders } from "../providers";
import {
  BodyGone,
  headOf,
  inlineBody,
  openBody,
  type StoredHead,
  withMessage,
} from "../store/payloads";
import { deliveryIdOf, forwardedHeaders } from "./forwarded";
import type { Item } from "./item";
import type { Outbound, PreparedRequest, SendContext, Transport } from "./kinds/kind";
import { outboundUrl } from "./outbound-url";
import { instructsAws, signBody, signForAws } from "./signatures";

/** A large body is streamed from R2, so that a slow receiver holds no memory. */
export async function prepareForward(
  { env, target }: SendContext,
  dispatch: Dispatch,
  transport: Transport,
): Promise<PreparedRequest> {
  const { payload } = dispatch;
  if (!payload) throw new BodyGone();
  const head = headOf(payload);
  const outbound = outboundOf(target, dispatch, head, payload.request_id);
  const { signer } = target.credentials;
  const needsSigning = target.signing !== null || signer || refreshes(target, dispatch, head);
  const signed = (body: Body): Body => {
    if (needsSigning) sign(outbound, target, dispatch, head, body);
    return body;
  };
  let body: Body | ReadableStream | null = null;
  if (outbound.method === "GET" || outbound.method === "HEAD") signed("");
  else if (payload.body !== null) body = signed(inlineBody(env, head, payload.body));
  else if (head.secret) body = await withMessage(env, payload, (message) => signed(message.body));
  else {
    if (needsSigning) await withMessage(env, payload, (message) => void signed(message.body));
    body = (await openBody(env, payload)).body;
  }
  if (signer) await signForAws(target, outbound);
  return { ...outbound, send: (signal) => transport(outbound, body, signal) };
}

export async function prepareArray(
  { target }: SendContext,
  items: Item[],
  transport: Transport,
): Promise<PreparedRequest> {
  const { config } = target;
  const body = `[${items.map(({ json }) => json).join()}]`;
  const hops = items.map(({ dispatch: { payload } }) => (payload && headOf(payload).hops) ?? 0);
  const headers: HeaderMap = {
    "content-type": "application/json",
    "x-fasthook-batch-size": `${items.length}`,
    [HOPS_HEADER]: `${Math.max(...hops) + 1}`,
    ...fixedHeaders(target),
  };
  if (target.signing) {
    // The same events make the same id, so a receiver may skip a batch that it has seen.
    const ids = items.map(({ dispatch }) => deliveryIdOf(dispatch)).join();
    const id = `batch_${createHash("sha256").update(ids).digest("hex").slice(0, 32)}`;
    Object.assign(headers, ownSignature(target.signing, id, body));
  }
  const url = outboundUrl(config, { method: "", path: "/", query: "", headers });
  const outbound = { method: config.http_method ?? "POST", url, headers };
  signBody(target, outbound, body);
  await signForAws(target, outbound);
  return { ...outbound, send: (signal) => transport(outbound, body, signal) };
}

function fixedHeaders({ config, credentials }: Target): HeaderMap {
  if (!config.headers) return credentials.headers;
  const own = Object.entries(config.headers).map(([name, value]) => [name.toLowerCase(), value]);
  return { ...Object.fromEntries(own), ...credentials.headers };
}

function outboundOf(
  target: Target,
  dispatch: Dispatch,
  head: StoredHead,
  requestId: string,
): Outbound {
  const { job } = dispatch;
  const { config, credentials } = target;
  const headers = forwardedHeaders(head.headers);
  if (credentials.signer?.type === "AWS_SIGNATURE")
    for (const name of Object.keys(headers).filter(instructsAws)) delete headers[name];
  // The reply is ours to read, not the sender's.
  if (headers["accept-encoding"]) headers["accept-encoding"] = "identity";
  headers["x-fasthook-event-id"] = recordId("evt", job.connectionId, job.seq);
  headers["x-fasthook-delivery-id"] = deliveryIdOf(dispatch);
  headers["x-fasthook-request-id"] = requestId;
  headers["x-fasthook-connection-id"] = job.connectionId;
  headers["x-fasthook-attempt"] = `${job.attempts.length + 1}`;
  headers["x-fasthook-trigger"] = triggerOf(job);
  headers[HOPS_HEADER] = `${(head.hops ?? 0) + 1}`;
  Object.assign(headers, fixedHeaders(target));
  return { method: config.http_method ?? head.method, url: outboundUrl(config, head), headers };
}

const refreshes = ({ config }: Target, { sourceAuth }: Dispatch, head: StoredHead): boolean =>
  config.refresh_signature &&
  head.verified === true &&
  (sourceAuth?.type === "PROVIDER_SIGNATURE" ||
    (sourceAuth?.type === "HMAC" && head.rewritten === true));

/** Adds the provider's signature afresh, and ours. */
function sign(
  outbound: Outbound,
  target: Target,
  dispatch: Dispatch,
  head: StoredHead,
  body: Body,
): void {
  const now = Date.now();
  const { method, url, headers } = outbound;
  if (dispatch.sourceAuth && refreshes(target, dispatch, head)) {
    const message = { method, path: head.path, query: head.query, headers, body };
    Object.assign(
      headers,
      refreshSignature(dispatch.sourceAuth, message, {
        now,
        url,
        bodyChanged: head.rewritten === true,
      }),
    );
  }
  if (target.signing)
    Object.assign(headers, ownSignature(target.signing, deliveryIdOf(dispatch), body));
  signBody(target, outbound, body);
}

function ownSignature(signing: SigningSecrets, id: string, body: Body): HeaderMap {
  const now = Date.now();
  return standardWebhookHeaders([signing.secret, ...oldSecrets(signing, now)], id, now, body);
}
