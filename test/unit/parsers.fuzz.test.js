// Whatever the text, a parser gives a value or refuses. For a long run with new seeds:
//   VITE_FUZZ_SECONDS=15 npx vitest run --project unit test/unit/parsers.fuzz.test.js
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseCursor } from "../../src/history/pages";
import { Refusal } from "../../src/model/refusal";
import { parseFieldPath } from "../../src/model/syntax/field-path";
import { parseRecordId, recordId } from "../../src/model/syntax/ids";
import { readJson, stringifyJson } from "../../src/model/syntax/json";
import { parseStatusPattern } from "../../src/model/syntax/status-pattern";
import { answerHandshake, verify } from "../../src/providers";
import { bodyOfBytes } from "../../src/rules/body";
import { describeMessage, envelopeOf } from "../../src/rules/envelope";
import { compileDedupKey } from "../../src/rules/keys";
import { formatQuery, parseQuery } from "../../src/rules/query";
import { containsText, indexTermsOf } from "../../src/rules/values";
import { genuine, SENDERS } from "./providers/senders.js";
import { message, multipart } from "./rules/support";

const SECONDS = Number(import.meta.env.VITE_FUZZ_SECONDS ?? 0);

/** Text made of a syntax's own pieces, which gets further into a parser than random text does. */
const madeOf = (...pieces) =>
  fc.string({
    unit: fc.oneof(
      { arbitrary: fc.constantFrom(...pieces), weight: 9 },
      { arbitrary: fc.constantFrom("\0", "\ud800", "é", "\n", " ", "__proto__"), weight: 1 },
    ),
  });

function fuzz(name, ...parts) {
  test(name, { timeout: 60_000 + SECONDS * 1000 }, async () => {
    const check = parts.pop();
    const property = fc.property(...parts, async (...input) => void (await check(...input)));
    let runs = 0;
    const end = Date.now() + SECONDS * 1000;
    do {
      await fc.assert(property, { numRuns: 300, seed: SECONDS ? end + runs : 1 });
      runs += 300;
    } while (Date.now() < end);
    if (SECONDS) console.log(`${name}: ${runs} inputs`);
  });
}

const LONG = "12345678901234567890";
const jsonText = madeOf(...'[]{}",:\\-.e1', LONG, `[${LONG}]`, `{"a":-${LONG}}`, `"${LONG}"`);
const formText = madeOf(..."&=+%?a", "%F6", "%C3%B6", "%83", "%zz", "%00", '{"a":1}');

fuzz("JSON agrees with the native parser, apart from long integers", jsonText, (text) => {
  const value = readJson(text);
  if (value === undefined) return expect(() => JSON.parse(text)).toThrow();
  expect(JSON.stringify(JSON.parse(stringifyJson(value)))).toBe(JSON.stringify(JSON.parse(text)));
});

fuzz("a query reads the same once it is written again", formText, (text) => {
  const query = parseQuery(text);
  expect(Object.entries(parseQuery(formatQuery(query)))).toEqual(Object.entries(query));
});

const [PARTS] = multipart({ a: "1" }, "text");
fuzz(
  "any body can be shown, searched and keyed",
  fc.oneof(
    jsonText,
    formText,
    madeOf(PARTS, ...PARTS.split(/(?<=\n|;)/)),
    fc.uint8Array().map(bodyOfBytes),
  ),
  fc.constantFrom(
    "application/json",
    "application/x-www-form-urlencoded",
    "multipart/form-data; boundary=b0",
  ),
  madeOf("; charset=", "; charset=shift_jis", "; charset=utf-16", "latin1", '"', "; boundary="),
  fc.constantFrom("", "", "", "gzip", "deflate", "br", "constructor"),
  formText,
  (body, type, parameters, encoding, query) => {
    const headers = { "content-type": type + parameters, "content-encoding": encoding };
    const sent = message(body, { headers, query, path: `/${query}` });
    describeMessage(sent);
    indexTermsOf(sent);
    expect(containsText(sent, "not there")).toBe(false);
    const key = compileDedupKey({ exclude_fields: ["body.a.a", "body[*]"] })(envelopeOf(sent));
    expect(key.length).toBeLessThanOrEqual(64);
  },
);

fuzz(
  "a field path is refused, or names the part that it starts with",
  fc.constantFrom("body", "headers", "query", "path", ""),
  madeOf(...'.[]*"a0', ".a", "[0]", "[*]", '["a.b"]'),
  (part, rest) => expect([undefined, part]).toContain(parseFieldPath(part + rest)?.part),
);

fuzz(
  "a status pattern is refused, or covers a status",
  madeOf(..."!<>=- 5", "100", "429", "599", "600"),
  (text) => {
    const { from, to } = parseStatusPattern(text) ?? { from: 100, to: 100 };
    expect(from >= 100 && from <= Math.min(to, 599)).toBe(true);
  },
);

const SOURCES = Object.keys(SENDERS).map((type) => genuine(type));
fuzz(
  "a request with made-up headers is refused, whatever the provider",
  fc.constantFrom(...SOURCES),
  fc.iterator(madeOf(...",; =.", "t=", "v1=", "v1,", "ts=", "h1=", "Basic ", "1800000000")),
  fc.oneof(jsonText, formText),
  async ({ auth, request }, values, body) => {
    const names = Object.keys(request.headers);
    const headers = Object.fromEntries(names.map((name) => [name, values.next().value]));
    await answerHandshake({ auth }, { ...request, headers, body });
    expect((await verify(auth, { ...request, headers, body })).ok).toBe(false);
  },
);

fuzz("a cursor is refused, or holds a number", madeOf(...".z0_-", "web_a", "zzzzzz"), (text) => {
  try {
    expect(parseCursor(text)?.seq ?? 0).toBeGreaterThanOrEqual(0);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
  }
});

fuzz(
  "an id is refused, or is the one id of its record",
  madeOf(..."0z_A", "0hk3m2p9", "zzzzzz"),
  (text) => {
    const key = parseRecordId("evt", `evt_${text}`);
    if (key) expect(recordId("evt", key.connectionId, key.seq)).toBe(`evt_${text}`);
  },
);
