import { Buffer } from "node:buffer";
import { createPublicKey, type KeyObject, verify } from "node:crypto";
import type { PublicKeyScheme } from "../model/provider-table";
import { checkTime } from "./timestamps";
import { type Expected, type Inbound, MISMATCH, missingHeader, type Verdict } from "./types";

/** What comes before the 32 bytes of an Ed25519 key in SPKI form. */
const ED25519_SPKI = "302a300506032b6570032100";

export function verifyPublicKey(
  scheme: PublicKeyScheme,
  inbound: Inbound,
  { secrets }: Expected,
): Verdict {
  const [given, ts] = [inbound.headers[scheme.header], inbound.headers[scheme.timestampHeader]];
  if (!given) return missingHeader(scheme.header);
  if (!ts) return missingHeader(scheme.timestampHeader);
  const edwards = scheme.algorithm === "ed25519";
  const signature = Buffer.from(given, edwards ? "hex" : "base64");
  const content = Buffer.concat([
    Buffer.from(ts),
    typeof inbound.body === "string" ? Buffer.from(inbound.body) : inbound.body,
  ]);
  const signedBy = (secret: string): boolean => {
    const key = publicKey(scheme, secret);
    try {
      return key !== null && verify(edwards ? null : "sha256", content, key, signature);
    } catch {
      // workerd throws on a malformed signature, where Node answers false.
      return false;
    }
  };
  return secrets.some(signedBy)
    ? checkTime({ unit: "s", tolerance: null }, ts, inbound.receivedAt)
    : MISMATCH;
}

/** Null if the text is not a key of the scheme's kind. */
export function publicKey(scheme: PublicKeyScheme, text: string): KeyObject | null {
  const edwards = scheme.algorithm === "ed25519";
  if (edwards && !/^[\da-f]{64}$/i.test(text)) return null;
  const der = edwards ? Buffer.from(ED25519_SPKI + text, "hex") : Buffer.from(text, "base64");
  try {
    const key = createPublicKey({ key: der, format: "der", type: "spki" });
    return edwards || key.asymmetricKeyType === "ec" ? key : null;
  } catch {
    return null;
  }
}
