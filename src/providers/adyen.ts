import type { Message } from "../model/message";
import { isJsonObject } from "../model/syntax/json";
import { type Algorithm, anyMatches, signatures } from "./hmac";
import { bodyJson, editJson, field, listField, textField } from "./read";
import { type Expected, MISMATCH, refused, type Signing, VERIFIED, type Verdict } from "./types";

const SIGNED_FIELDS = [
  ["pspReference"],
  ["originalReference"],
  ["merchantAccountCode"],
  ["merchantReference"],
  ["amount", "value"],
  ["amount", "currency"],
  ["eventCode"],
  ["success"],
];

/** Each item signs eight of its own fields, so every item is checked. */
export function verifyAdyen(scheme: Algorithm, message: Message, { secrets }: Expected): Verdict {
  const items = itemsOf(bodyJson(message.body));
  if (items.length === 0) return refused("The body is not JSON with notificationItems");
  for (const item of items) {
    const given = textField(item, "additionalData", "hmacSignature");
    if (!given) return refused("An item has no additionalData.hmacSignature");
    if (!anyMatches(scheme, secrets, [content(item)], [given])) return MISMATCH;
  }
  return VERIFIED;
}

export function signAdyen(scheme: Algorithm, message: Message, { secret }: Signing): Message {
  const body = editJson(message.body, (json) => {
    const items = itemsOf(json);
    if (items.length === 0 || !items.every(isJsonObject)) {
      throw new Error(
        'An Adyen webhook looks like {"notificationItems": [{"NotificationRequestItem": {…}}]}',
      );
    }
    for (const item of items) {
      const [hmacSignature] = signatures(scheme, [secret], [content(item)]);
      item.additionalData = {
        ...(isJsonObject(item.additionalData) ? item.additionalData : {}),
        hmacSignature,
      };
    }
  });
  return { ...message, body };
}

function itemsOf(json: unknown): unknown[] {
  return listField(json, "notificationItems").map((entry) =>
    field(entry, "NotificationRequestItem"),
  );
}

/** Adyen does not escape colons in the values. */
function content(item: unknown): string {
  return SIGNED_FIELDS.map((path) => textField(item, ...path)).join(":");
}
