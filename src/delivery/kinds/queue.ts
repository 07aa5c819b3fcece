// One message for each item. It is the item's JSON as text: a queue's own JSON encoding would round
// long integers.
import { itemWithin } from "../item";
import { bindingOf, untilAborted } from "./binding";
import type { DestinationKind } from "./kind";

/** A message may have 128,000 bytes, of which Cloudflare takes about 100. */
const MAX_ITEM_BYTES = 127_000;

export const queue: DestinationKind = {
  sentBy: "couriers",
  async prepare(context, dispatch) {
    const json = await itemWithin(context.env, dispatch, MAX_ITEM_BYTES);
    return {
      method: "SEND",
      url: `queue://${context.target.config.binding}`,
      async send(signal) {
        await untilAborted(bindingOf(context, "QUEUE").send(json, { contentType: "text" }), signal);
        return { status: 200, retryAfter: null, body: "" };
      },
    };
  },
};
