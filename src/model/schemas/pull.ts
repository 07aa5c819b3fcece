import { z } from "zod";
import { timeOutput } from "./common";

export const MAX_PULL = 1000;

export const pullInput = z.object({
  limit: z.int().min(1).max(MAX_PULL).default(100).describe("The most events to return"),
  lease: z
    .int()
    .min(100)
    .max(3_600_000)
    .default(30_000)
    .describe("Milliseconds in which to acknowledge them"),
  wait: z.int().min(0).max(20_000).default(0).describe("Milliseconds to wait if there is none"),
});

export const pulledItemSchema = z.object({
  receipt: z.string().describe("For ack or nack"),
  event_id: z.string(),
  delivery_id: z.string().describe("The same for an event and its replays"),
  request_id: z.string(),
  connection_id: z.string(),
  attempt: z.number(),
  received_at: timeOutput,
  method: z.string(),
  path: z.string(),
  query: z.string(),
  headers: z.record(z.string(), z.string()),
  body: z.unknown(),
  body_encoding: z.literal("base64").nullable(),
});

const RECEIPT = /^([0-9a-v]{16})\.([0-9a-z]{1,11})$/;

export const receiptText = (pullId: string, attemptSeq: number): string =>
  `${pullId}.${attemptSeq.toString(36)}`;

export const receiptsInput = z.object({
  receipts: z
    .array(
      z
        .string()
        .regex(RECEIPT, "is not a receipt; pass the receipt of a pulled event")
        .transform((text) => {
          const [pullId = "", attempt = ""] = text.split(".");
          return { pullId, attemptSeq: Number.parseInt(attempt, 36) };
        }),
    )
    .max(MAX_PULL),
});

export const answeredSchema = z.object({
  count: z.number().describe("How many of the receipts were still open, and took effect"),
});
