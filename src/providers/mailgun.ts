import { randomBytes } from "node:crypto";
import type { Message } from "../model/message";
import { type Algorithm, anyMatches, signatures } from "./hmac";
import { bodyJson, editJson, field, textField } from "./read";
import { formatTime } from "./timestamps";
import { type Expected, MISMATCH, refused, type Signing, type Verdict } from "./types";

/** Mailgun signs a time and a random token, and nothing of the event. */
export function verifyMailgun(scheme: Algorithm, message: Message, { secrets }: Expected): Verdict {
  const proof = field(bodyJson(message.body), "signature");
  const given = [textField(proof, "signature"), textField(proof, "parent-signature")].filter(
    Boolean,
  );
  const [timestamp, token] = [textField(proof, "timestamp"), textField(proof, "token")];
  if (given.length === 0 || !timestamp || !token)
    return refused("The body has no signature with a timestamp and a token");
  // The nonce is all that is signed: moving a digit from the time to the token would make a new
  // token.
  const nonce = timestamp + token;
  return anyMatches(scheme, secrets, [nonce], given) ? { ok: true, nonce } : MISMATCH;
}

export function signMailgun(
  scheme: Algorithm,
  message: Message,
  { secret, now }: Signing,
): Message {
  const [timestamp, token] = [formatTime(now, "s"), randomBytes(25).toString("hex")];
  const [signature] = signatures(scheme, [secret], [timestamp + token]);
  const body = editJson(message.body, (json) => {
    json.signature = { timestamp, token, signature };
  });
  return { ...message, body };
}
