import { prepareForward } from "../outbound";
import type { DestinationKind, Transport } from "./kind";

export const cli: DestinationKind = {
  sentBy: "object",
  needsTunnel: true,
  prepare: (context, dispatch) => prepareForward(context, dispatch, context.tunnel as Transport),
};
