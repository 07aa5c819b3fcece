// What every kind of destination is told of a webhook, besides its body.

import type { HeaderMap } from "../model/message";
import type { Dispatch } from "../model/rpc/dispatch";
import { recordId } from "../model/syntax/ids";

const DROPPED = new Set([
  ...["connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"],
  ...["proxy-authenticate", "proxy-authorization", "proxy-connection"],
  ...["host", "content-length", "expect", "cdn-loop"],
]);
const DROPPED_PREFIX = /^(cf|x-fasthook)-/;

export const deliveryIdOf = ({ job: { connectionId, seq, replay } }: Dispatch): string =>
  recordId("evt", connectionId, replay && !replay.newDeliveryId ? replay.originSeq : seq);

/** The sender's headers without those that belong to one hop. */
export function forwardedHeaders(inbound: HeaderMap): HeaderMap {
  const named = inbound.connection?.toLowerCase().split(",") ?? [];
  const hopByHop = new Set(named.map((name) => name.trim()));
  const headers: HeaderMap = {};
  for (const [name, value] of Object.entries(inbound)) {
    if (!DROPPED.has(name) && !DROPPED_PREFIX.test(name) && !hopByHop.has(name))
      headers[name] = value;
  }
  return headers;
}
