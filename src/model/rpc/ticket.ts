/** A Queue message. It only says where work is, so losing or repeating one is harmless. */
export type Ticket =
  | { type: "courier"; destinationId: string }
  | { type: "bulk"; operationId: string }
  | { type: "probe"; sentAt: number };
