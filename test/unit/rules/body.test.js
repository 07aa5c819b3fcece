import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { bodyOfBytes, inflatedSize, inflatesBeyond } from "../../../src/rules/body";
import { describeMessage, messageOf } from "../../../src/rules/envelope";
import { compileFilter } from "../../../src/rules/filter";
import { compileDedupKey } from "../../../src/rules/keys";
import { runScript } from "../../../src/rules/sandbox";
import { envelope, FORM, message, multipart } from "./support";

const typed = (type) => ({ headers: { "content-type": type } });
const formIn = (charset) => typed(`${FORM["content-type"]}; charset=${charset}`);
const latin1 = (text) => bodyOfBytes(Buffer.from(text, "latin1"));
const matches = (pattern, ...request) => compileFilter({ body: pattern })(envelope(...request));
const keyOf = (rule, ...request) => compileDedupKey(rule)(envelope(...request));
const payloadForm = (payload) => [
  new URLSearchParams({ payload: JSON.stringify(payload), n: "7" }).toString(),
  { headers: FORM },
];

test.each([
  ["gzip", gzipSync],
  ["Deflate", deflateSync],
  ["br", brotliCompressSync],
])("%s is inflated, up to 10 MiB, and its size is known", (name, compress) => {
  const head = { headers: { "content-encoding": name } };
  const text = JSON.stringify({ a: "x".repeat(5000) });
  const read = envelope(compress(text), head);
  expect(read.decodedSize).toBe(0);
  expect(read.body).toEqual(JSON.parse(text));
  expect(read.decodedSize).toBe(text.length);
  expect(inflatedSize(message(compress(text), head))).toBe(text.length);
  for (const bytes of [0, 100, text.length - 1, text.length])
    expect(inflatesBeyond(message(compress(text), head), bytes)).toBe(bytes < text.length);
  expect(inflatesBeyond(message(new Uint8Array([255, 255]), head), 100)).toBe(false);
  const bomb = compress(Buffer.alloc(10 * 2 ** 20 + 1, "x"), { params: { 1: 1 } });
  expect(envelope(bomb, head).parsedBody.kind).toBe("opaque");
});

test.each([
  ["text", latin1("Möller \x80"), typed('text/xml; Charset="ISO-8859-1"'), "Möller €"],
  ["JSON", latin1('{"a":"ö"}'), typed("application/json;charset=latin1"), { a: "ö" }],
  ["UTF-16", Buffer.from('{"a":"ö"}', "utf16le"), typed("text/json; charset=utf-16"), { a: "ö" }],
  ["a form", "n%E4me=M%F6ller+%2B%25&x=%zz", formIn("cp1252"), { näme: "Möller +%", x: "%zz" }],
  ["a form with bare bytes", latin1("a=ö"), formIn("cp1252"), { a: "ö" }],
  ["a form with ASCII trail bytes", "a=%83e%83X%83g", formIn("Shift_JIS"), { a: "テスト" }],
  ["a form that declares none", "a=M%F6ller&b=%C3%B6", { headers: FORM }, { a: "Möller", b: "ö" }],
  ["an unknown charset", "ö", typed("text/plain; charset=nonsense"), "ö"],
])("the charset of %s", (_name, body, head, expected) => {
  expect(envelope(body, head).body).toEqual(expected);
  const shown = describeMessage(message(body, head));
  expect(describeMessage(messageOf(shown)).body).toEqual(expected);
});

test.each([
  ["a declared charset", (byte) => [`a=M%${byte}ller`, formIn("windows-1252")]],
  ["no charset", (byte) => [`a=M%${byte}ller`, { headers: FORM }]],
  ["the wrong charset", (byte) => [`a=M%${byte}ller`, formIn("utf-8")]],
  ["bytes that the charset lacks", (byte) => [`a=%${byte}`, formIn("shift_jis")]],
  ["a query", (byte) => ["", { query: `a=M%${byte}ller` }]],
])("different bytes make different keys, with %s", (_name, request) => {
  expect(keyOf({}, ...request("F6"))).not.toBe(keyOf({}, ...request("FC")));
});

test("a path descends into a form's JSON field, which stays text otherwise", () => {
  const form = payloadForm({ action: "opened", id: 7, tags: ["a"] });
  for (const pattern of [
    { "payload.action": "opened", n: 7 },
    { payload: { id: 7, tags: "a" } },
    { payload: { $contains: '"opened"', action: "opened" } },
  ])
    expect(matches(pattern, ...form)).toBe(true);
  expect(matches({ "payload.id": "7" }, ...form)).toBe(false);
  expect(matches({ "a.b": 1 }, JSON.stringify({ a: '{"b":1}' }))).toBe(false);
  expect(matches({ payload: [{ event: "open" }] }, ...payloadForm([{ event: "open" }]))).toBe(true);
  expect(envelope(...form).body.payload).toBe('{"action":"opened","id":7,"tags":["a"]}');

  const key = (rule, id, at) => keyOf(rule, ...payloadForm({ id, at }));
  for (const rule of [
    { include_fields: ["body.payload.id"] },
    { exclude_fields: ["body.payload.at"] },
  ]) {
    expect(key(rule, 1, 1)).toBe(key(rule, 1, 2));
    expect(key(rule, 1, 1)).not.toBe(key(rule, 2, 1));
  }
});

test("a path descends into a multipart body, which stays whole otherwise", () => {
  const mail = (at, file = "\x89PNG") =>
    multipart({ to: "help@example.com", at, n: "2", payload: '{"a":1}' }, file);
  const pattern = { to: "help@example.com", n: 2, "payload.a": 1, "file.filename": "a.png" };
  expect(matches(pattern, ...mail("1"))).toBe(true);
  expect(matches({ to: "other" }, ...mail("1"))).toBe(false);
  expect(matches({ $contains: 'name="to"' }, ...mail("1", "text"))).toBe(true);
  expect(envelope(...mail("1")).body).toEqual(mail("1")[0]);

  const rule = { exclude_fields: ["body.at", "body.n"] };
  expect(keyOf(rule, ...mail("1"))).toBe(keyOf(rule, ...mail("2")));
  expect(keyOf(rule, ...mail("1"))).not.toBe(keyOf(rule, ...mail("1", "\x89GIF")));
  expect(keyOf(rule, ...multipart({ to: "a" }))).not.toBe(keyOf(rule, ...multipart({ to: "b" })));
});

test("an integer of over 1,000 digits is not read as JSON", () => {
  expect(envelope(`[${"9".repeat(1000)}]`).body).toEqual([10n ** 1000n - 1n]);
  expect(envelope(`[${"9".repeat(1001)}]`).parsedBody.kind).toBe("text");
});

test("a script reads the charset, and its text leaves as UTF-8", async () => {
  const run = (change) =>
    runScript(
      { code: `addHandler("transform", (request) => { ${change}; return request; })`, env: {} },
      message(latin1("Möller"), typed("text/plain; charset=latin1")),
    );
  expect((await run('request.body += "!"')).message).toMatchObject({
    body: "Möller!",
    ...typed("text/plain; charset=utf-8"),
  });
  expect((await run("")).message).toMatchObject({
    body: latin1("Möller"),
    ...typed("text/plain; charset=latin1"),
  });
});
