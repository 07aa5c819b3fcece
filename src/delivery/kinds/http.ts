import { DEFAULT_BATCH_BYTES } from "../../model/settings";
import { overHttp } from "../http";
import { prepareArray, prepareForward } from "../outbound";
import type { DestinationKind } from "./kind";

export const http: DestinationKind = {
  sentBy: "couriers",
  batching: ({ batch }) => (batch ? { max_bytes: DEFAULT_BATCH_BYTES, ...batch } : null),
  prepare: (context, dispatch) => prepareForward(context, dispatch, overHttp(context.env)),
  prepareBatch: (context, items) => prepareArray(context, items, overHttp(context.env)),
};
