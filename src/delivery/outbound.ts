import { recordId } from "../model/ids";
import { type Body, type HeaderMap, HOPS_HEADER } from "../model/message";
import { oldSecrets } from "../model/rotation";
import { refreshSignature, standardWebhookHeaders } from "../providers";
import type { Parcel } from "../store/parcels";
import type { StoredHead } from "../store/payloads";
import { type Dispatch, type Target, triggerOf } from "./dispatch";
import { outboundUrl } from "./outbound-url";

export interface Outbound {
  method: string;
  url: string;
  headers: HeaderMap;
}

const DROPPED =
  /^(connection|keep-alive|proxy-(authenticate|authorization|connection)|te|trailer|transfer-encoding|upgrade|host|content-length|expect|cdn-loop|cf-.*|x-fasthook-.*)$/;

const deliveryIdOf = ({ job }: Dispatch): string =>
  recordId("evt", job.connectionId, job.replay?.originSeq ?? job.seq);

/** The request of one attempt, apart from its body and the signatures over it. */
export function outboundOf(
  { config, credentials }: Target,
  dispatch: Dispatch,
  head: StoredHead,
): Outbound {
  const { job, parcel } = dispatch;
  const named = head.headers.connection?.toLowerCase().split(",") ?? [];
  const hopByHop = new Set(named.map((name) => name.trim()));
  const headers: HeaderMap = {};
  for (const [name, value] of Object.entries(head.headers)) {
    if (!DROPPED.test(name) && !hopByHop.has(name)) headers[name] = value;
  }
  // The reply is ours to read, not the sender's.
  if (headers["accept-encoding"]) headers["accept-encoding"] = "identity";
  headers["x-fasthook-event-id"] = recordId("evt", job.connectionId, job.seq);
  headers["x-fasthook-delivery-id"] = deliveryIdOf(dispatch);
  headers["x-fasthook-request-id"] = (parcel as Parcel).request_id;
  headers["x-fasthook-connection-id"] = job.connectionId;
  headers["x-fasthook-attempt"] = `${job.attempts.length + 1}`;
  headers["x-fasthook-trigger"] = triggerOf(job);
  headers[HOPS_HEADER] = `${(head.hops ?? 0) + 1}`;
  Object.assign(headers, credentials.headers);
  return { method: config.http_method ?? head.method, url: outboundUrl(config, head), headers };
}

const refreshes = ({ config }: Target, { sourceAuth }: Dispatch, head: StoredHead): boolean =>
  config.refresh_signature &&
  head.verified === true &&
  (sourceAuth?.type === "PROVIDER_SIGNATURE" ||
    (sourceAuth?.type === "HMAC" && head.rewritten === true));

export const needsSigning = (target: Target, dispatch: Dispatch, head: StoredHead): boolean =>
  target.signing !== null || refreshes(target, dispatch, head);

/** Adds the provider's signature afresh, and ours. */
export function sign(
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
  if (target.signing) {
    const secrets = [target.signing.secret, ...oldSecrets(target.signing, now)];
    Object.assign(headers, standardWebhookHeaders(secrets, deliveryIdOf(dispatch), now, body));
  }
}
