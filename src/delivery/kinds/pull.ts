import type { DestinationKind } from "./kind";

/** Nothing is sent: a consumer leases events through the API, and answers for each. */
export const pull: DestinationKind = { sentBy: "consumer" };
