import { Buffer } from "node:buffer";
import { createHmac, timingSafeEqual } from "node:crypto";
import type { Body } from "../model/message";
import type { DigestEncoding, HashName, KeyFormat } from "../model/provider-table";

export interface Algorithm {
  hash: HashName;
  encoding: DigestEncoding;
  keys: readonly KeyFormat[];
}

type Key = string | Uint8Array;

/** The entities that WordPress decodes before WooCommerce signs. */
const ENTITIES: [RegExp, string][] = [
  [/&(?:lt|#0*60);/g, "<"],
  [/&(?:gt|#0*62);/g, ">"],
  [/&(?:quot|#0*34|#x0*22);/g, '"'],
  [/&(?:apos|#0*39|#x0*27);/g, "'"],
  [/&(?:amp|#0*38|#x0*26);/g, "&"],
];

/**
 * Null when the secret is not in that format. Buffer alone would skip what it cannot read, down to
 * an empty key.
 */
const DECODERS: Record<KeyFormat, (secret: string) => Key | null> = {
  text: (secret) => secret,
  "html-text": (secret) =>
    ENTITIES.reduce((text, [entity, plain]) => text.replace(entity, plain), secret),
  hex: (secret) => (/^(?:[\da-f]{2})+$/i.test(secret) ? Buffer.from(secret, "hex") : null),
  whsec: (secret) => {
    const encoded = /^(?:v1,)?(?:whsec_)?([A-Za-z\d+/]{2,}={0,2})$/.exec(secret)?.[1];
    return encoded ? Buffer.from(encoded, "base64") : null;
  },
};

export function keysOf(algorithm: Algorithm, secrets: string[]): Key[] {
  const keys: Key[] = [];
  for (const secret of secrets) {
    for (const format of algorithm.keys) {
      const key = DECODERS[format](secret);
      if (key !== null) keys.push(key);
    }
  }
  return keys;
}

function digest(algorithm: Algorithm, key: Key, content: Body[]): string {
  const hmac = createHmac(algorithm.hash, key);
  for (const part of content) hmac.update(part);
  return hmac.digest(algorithm.encoding);
}

/** One signature for each way to read each secret. */
export function signatures(
  algorithm: Algorithm,
  secrets: string[],
  content: Body[],
): [string, ...string[]] {
  const [first, ...rest] = keysOf(algorithm, secrets).map((key) => digest(algorithm, key, content));
  if (first === undefined)
    throw new Error("The secret is not in the format that this signature needs");
  return [first, ...rest];
}

/** Whether any of the `given` signatures was made with any of the secrets. */
export function anyMatches(
  algorithm: Algorithm,
  secrets: string[],
  content: Body[],
  given: string[],
): boolean {
  return keysOf(algorithm, secrets).some((key) => {
    const expected = canonical(digest(algorithm, key, content), algorithm.encoding);
    return given.some((signature) => safeEqual(canonical(signature, algorithm.encoding), expected));
  });
}

/** Senders differ in the case of hex and the padding of base64. */
function canonical(signature: string, encoding: DigestEncoding): string {
  return encoding === "hex" ? signature.toLowerCase() : signature.replace(/={1,2}$/, "");
}

/** Takes as long wherever the two differ, and also when their lengths do. */
export function safeEqual(given: string, expected: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(expected)];
  const sameLength = a.length === b.length;
  return timingSafeEqual(a, sameLength ? b : a) && sameLength;
}
