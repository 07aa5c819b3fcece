import { Buffer, isUtf8 } from "node:buffer";
import { isJsonObject, stringifyJson } from "../model/syntax/json";

/** A repeated name is an array. */
export type Query = Record<string, string | string[]>;

const ESCAPES = /(?:%[\da-f]{2})+/gi;
const NON_ASCII_ESCAPES = /(?:%[89a-f][\da-f])+/gi;

const decoderOf = (charset: string): InstanceType<typeof TextDecoder> =>
  new TextDecoder(charset, { fatal: true, ignoreBOM: true });
const UTF_8 = decoderOf("utf-8");
const WINDOWS_1252 = decoderOf("windows-1252");

/** Reads a query string (without its "?") or a form body. */
export function parseQuery(raw: string): Query {
  return groupByName(pairsOf(raw.replace(NON_ASCII_ESCAPES, asUtf8Escapes)));
}

/** Reads a form whose escapes stand for bytes of `charset`; null if they do not. */
export function parseFormIn(charset: string, form: Buffer): Query | null {
  const decoder = decoderOf(charset);
  const decode = (escaped: string): string => {
    const bytes = escaped.replace(ESCAPES, (run) => bytesOfEscapes(run).toString("latin1"));
    return decoder.decode(Buffer.from(bytes, "latin1"));
  };
  // URLSearchParams knows only UTF-8, so it splits the fields and leaves their escapes alone.
  const pairs = pairsOf(form.toString("latin1").replaceAll("%", "%25"));
  try {
    return groupByName(Array.from(pairs, ([name, value]) => [decode(name), decode(value)]));
  } catch {
    return null;
  }
}

/** Undoes the percent-encoding of a path. */
export function unescapeUrl(text: string): string {
  return text.replace(ESCAPES, (run) => textOfBytes(bytesOfEscapes(run)));
}

/**
 * A form field's text. Bytes that are not UTF-8 and declare no charset are read as windows-1252,
 * in which no two bytes are the same character: different values must stay different in a key.
 */
export function textOfBytes(bytes: Uint8Array, charset?: string): string {
  const decoder = charset ? decoderOf(charset) : isUtf8(bytes) ? UTF_8 : WINDOWS_1252;
  return decoder.decode(bytes);
}

export function groupByName<Value>(
  pairs: Iterable<[string, Value]>,
): Record<string, Value | Value[]> {
  const groups = new Map<string, Value | Value[]>();
  for (const [name, value] of pairs) {
    const earlier = groups.get(name);
    if (Array.isArray(earlier)) earlier.push(value);
    else groups.set(name, earlier === undefined ? value : [earlier, value]);
  }
  return Object.fromEntries(groups);
}

/** The constructor drops one leading "?", which must not be the sender's. */
const pairsOf = (raw: string): URLSearchParams => new URLSearchParams(`?${raw}`);

const bytesOfEscapes = (run: string): Buffer => Buffer.from(run.replaceAll("%", ""), "hex");

function asUtf8Escapes(run: string): string {
  const bytes = bytesOfEscapes(run);
  return isUtf8(bytes) ? run : encodeURIComponent(textOfBytes(bytes));
}

/** The inverse of `parseQuery`. Null is left out, and any other value that is not text is JSON. */
export function formatQuery(query: object): string {
  const params = new URLSearchParams();
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) {
      if (value !== undefined && value !== null) params.append(name, textOf(value));
    }
  }
  return params.toString();
}

export function isQuery(value: unknown): value is Query {
  const isText = (item: unknown): boolean => typeof item === "string";
  return isJsonObject(value) && Object.values(value).flat().every(isText);
}

export function textOf(value: unknown): string {
  return typeof value === "string" ? value : stringifyJson(value);
}
