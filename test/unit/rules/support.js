import * as fc from "fast-check";
import { bodyOfBytes } from "../../../src/rules/body";
import { envelopeOf } from "../../../src/rules/envelope";

export const SEEDED = { seed: 1, numRuns: 300 };
export const FORM = { "content-type": "application/x-www-form-urlencoded" };
export const JSON_TYPE = { "content-type": "application/json" };

export const message = (body, head) => ({
  method: "POST",
  path: "/",
  query: "",
  headers: {},
  body,
  ...head,
});
export const envelope = (body, head) => envelopeOf(message(body, head));

export const longInteger = fc
  .tuple(fc.bigInt(2n ** 53n, 10n ** 40n), fc.boolean())
  .map(([size, negative]) => (negative ? -size : size));

/** JSON that has one spelling, with text that looks like syntax or like a long integer. */
export const { json, object: jsonObject } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(
      fc.constantFrom(null, true, false, 0.1234567890123456, 1e-7, 1.5e300),
      fc.maxSafeInteger(),
      longInteger,
      fc.string({
        unit: fc.constantFrom('"', "\\", ":", " ", "é", "\0", "\ud800", "12345678901234567890"),
      }),
    ),
    fc.array(tie("json"), { maxLength: 4 }),
    tie("object"),
  ),
  object: fc.dictionary(fc.constantFrom("a", "b", "c", "__proto__", 'q"'), tie("json"), {
    noNullPrototype: true,
  }),
}));

/** A body and a head, with the text fields and one file, given as Latin-1. */
export function multipart(fields, file = "") {
  const part = (name, more, value) =>
    `--b0\r\nContent-Disposition: form-data; name="${name}"${more}\r\n\r\n${value}\r\n`;
  const bytes = Buffer.concat([
    ...Object.entries(fields).map(([name, value]) => Buffer.from(part(name, "", value))),
    Buffer.from(`${part("file", '; filename="a.png"', file)}--b0--\r\n`, "latin1"),
  ]);
  return [bodyOfBytes(bytes), { headers: { "content-type": "multipart/form-data; boundary=b0" } }];
}
