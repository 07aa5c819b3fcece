export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json };

const MAX_DEPTH = 200;
/** An empty object is 3 bytes of text and about 30 of memory, of which an isolate has 128 MB. */
const MAX_CONTAINERS = 1_000_000;
/** Converting digits to a bigint takes more than linear time. */
export const MAX_INTEGER_DIGITS = 1000;
const STARTS_LIKE_JSON = /^\s*[{["\dtfn-]/;
/**
 * 2^53 has 16 digits. A run that follows a quote, a letter or a point is not an integer. With the
 * digits spelt out and first, V8 skips through the text five times as fast.
 */
const MAY_HOLD_LONG_INTEGER = new RegExp(`${"\\d".repeat(16)}(?<![\\w".].{16})`);
const ESCAPE_QUOTE_OR_LONG_INTEGER = /\\.|"|(?<![\d.eE+-])-?\d{16,}(?![\d.eE])/g;

export function isJsonObject(value: unknown): value is JsonObject {
  return (
    typeof value === "object" &&
    value !== null &&
    !Array.isArray(value) &&
    !(value instanceof Uint8Array)
  );
}

/** `parseJson` for text from outside: undefined if it is not JSON, or has an `excessOf`. */
export function readJson(text: string): Json | undefined {
  if (!STARTS_LIKE_JSON.test(text) || excessOf(text)) return undefined;
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/**
 * `JSON.parse`, except that integers beyond 2^53 become bigint. The native parser does all the
 * parsing: those written in JavaScript build strings a character at a time, which exhausts an
 * isolate's memory on a large body.
 */
export function parseJson(text: string): Json {
  const rounded: Json = JSON.parse(text);
  const quoted = quoteLongIntegers(text);
  return quoted === text ? rounded : restoreDigits(rounded, JSON.parse(quoted));
}

/** Turns each integer beyond 2^53 into a string of `prefix` and its digits. */
export function quoteLongIntegers(validJson: string, prefix = ""): string {
  if (!MAY_HOLD_LONG_INTEGER.test(validJson)) return validJson;
  let inString = false;
  let quoted = "";
  let copied = 0;
  for (const { 0: token, index } of validJson.matchAll(ESCAPE_QUOTE_OR_LONG_INTEGER)) {
    if (token === '"') inString = !inString;
    else if (!inString && !Number.isSafeInteger(Number(token))) {
      if (token.length > MAX_INTEGER_DIGITS)
        throw new SyntaxError(`An integer may have at most ${MAX_INTEGER_DIGITS} digits`);
      quoted += `${validJson.slice(copied, index)}"${prefix}${token}"`;
      copied = index + token.length;
    }
  }
  return quoted + validJson.slice(copied);
}

/** The two trees have one shape, and differ only where a long integer was quoted. */
function restoreDigits(rounded: Json, quoted: Json): Json {
  if (typeof rounded === "number" && typeof quoted === "string") return BigInt(quoted);
  if (Array.isArray(rounded))
    return rounded.map((item, n) => restoreDigits(item, (quoted as Json[])[n] as Json));
  if (isJsonObject(rounded)) {
    for (const key of Object.keys(rounded)) {
      rounded[key] = restoreDigits(rounded[key] as Json, (quoted as JsonObject)[key] as Json);
    }
  }
  return rounded;
}

/** `JSON.stringify`, except that a bigint is written as bare digits. */
export function stringifyJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, null, indent);
  } catch {
    // Unguessable, so that no string can pose as an integer. Other errors are thrown again below.
    const mark = crypto.getRandomValues(new Uint32Array(4)).join("_");
    const markIntegers = (_key: string, item: unknown): unknown =>
      typeof item === "bigint" ? `${mark}${item}${mark}` : item;
    return JSON.stringify(value, markIntegers, indent)
      .replaceAll(`"${mark}`, "")
      .replaceAll(`${mark}"`, "");
  }
}

/** Decided on the text, because parsing megabytes of "[" would exhaust the isolate's memory. */
export function excessOf(text: string): "depth" | "count" | null {
  if (countPastLimit(text, "{") + countPastLimit(text, "[") <= MAX_DEPTH || !/^\s*[{[]/.test(text))
    return null;
  // Declared here because a bundle turns a module's constants into variables, which slows the loop.
  const quote = 0x22;
  const backslash = 0x5c;
  const openBrace = 0x7b;
  const closeBrace = 0x7d;
  const openBracket = 0x5b;
  const closeBracket = 0x5d;
  const { length } = text;
  let depth = 0;
  let containers = 0;
  for (let at = 0; at < length; at++) {
    const char = text.charCodeAt(at);
    if (char === quote) {
      for (at++; at < length; at++) {
        const inString = text.charCodeAt(at);
        if (inString === quote) break;
        if (inString === backslash) at++;
      }
    } else if (char === closeBrace || char === closeBracket) depth--;
    else if (char === openBrace || char === openBracket) {
      if (++depth > MAX_DEPTH) return "depth";
      containers++;
    }
  }
  return containers > MAX_CONTAINERS ? "count" : null;
}

/** Counts no further than one past the limit. Most bodies have too few brackets to need a scan. */
function countPastLimit(text: string, bracket: string): number {
  let count = 0;
  for (
    let at = text.indexOf(bracket);
    at >= 0 && count <= MAX_DEPTH;
    at = text.indexOf(bracket, at + 1)
  )
    count++;
  return count;
}
