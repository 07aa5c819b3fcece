// The runtime's half of the web APIs in `web-prelude.ts`. Each is a pure function of its arguments,
// which come from a script and may be anything.
import { Buffer } from "node:buffer";
import { createHash, createHmac } from "node:crypto";

type Data = string | Uint8Array;

export const URL_PARTS = [
  "href",
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
] as const;
type UrlPart = (typeof URL_PARTS)[number];

const HASHES = ["sha1", "sha256", "sha384", "sha512", "md5"];
const ENCODINGS = ["hex", "base64", "base64url", "bytes"];

function oneOf<Choice extends string>(name: string, choices: readonly Choice[], given: string) {
  if (choices.includes(given as Choice)) return given as Choice;
  throw new TypeError(`The ${name} must be one of ${choices.join(", ")}`);
}

function partsOf(url: URL): Record<string, string> {
  return { ...Object.fromEntries(URL_PARTS.map((part) => [part, url[part]])), origin: url.origin };
}

function encoded(digest: Uint8Array, encoding: string): Data {
  if (oneOf("encoding", ENCODINGS, encoding) === "bytes") return digest;
  return Buffer.from(digest).toString(encoding as "hex");
}

const HOST_CALLS = {
  parseUrl: (url: string, base?: string) => partsOf(new URL(url, base)),
  changeUrl(href: string, part: string, value: string) {
    const url = new URL(href);
    url[oneOf<UrlPart>("part", URL_PARTS, part)] = value;
    return partsOf(url);
  },
  parseParams: (text: string) => [...new URLSearchParams(text)],
  formatParams: (pairs: [string, string][]) => new URLSearchParams(pairs).toString(),
  encodeText: (text: string) => new TextEncoder().encode(text),
  encodingOf: (label: string) => new TextDecoder(label).encoding,
  decodeText: (bytes: Uint8Array, label: string, fatal: boolean, ignoreBOM: boolean) =>
    new TextDecoder(label, { fatal, ignoreBOM }).decode(bytes),
  atob: (text: string) => atob(text),
  btoa: (text: string) => btoa(text),
  sha256: (data: Data, encoding: string) =>
    encoded(createHash("sha256").update(data).digest(), encoding),
  hmac: (hash: string, key: Data, data: Data, encoding: string) =>
    encoded(
      createHmac(oneOf("hash", HASHES, hash), key)
        .update(data)
        .digest(),
      encoding,
    ),
};

/** Bytes, or the JSON of `{value}` or of `{error, name}`, which the script gets thrown. */
export function callHost(name: string, args: unknown[]): Data {
  try {
    const call = HOST_CALLS[name as keyof typeof HOST_CALLS] as (...args: unknown[]) => unknown;
    const value = call(...args);
    return value instanceof Uint8Array ? value : JSON.stringify({ value });
  } catch (error) {
    return JSON.stringify({ error: (error as Error).message, name: (error as Error).name });
  }
}
