import { prepareForward } from "../outbound";
import type { DestinationKind, Transport } from "./kind";

const toNowhere: Transport = async (_outbound, body) => {
  if (body instanceof ReadableStream) await body.cancel();
  return { status: 200, retryAfter: null, body: '{"ok":true}' };
};

export const mockApi: DestinationKind = {
  sentBy: "object",
  prepare: (context, dispatch) => prepareForward(context, dispatch, toNowhere),
};
