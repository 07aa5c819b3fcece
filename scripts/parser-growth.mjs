// Times each parser of outside text on its worst known inputs, at one size and at ten times that.
// Linear work grows about tenfold and quadratic work a hundredfold. Exits 1 past fiftyfold.
import { createRequire } from "node:module";
import { buildSync } from "esbuild";

const MODULES = [
  "history/pages",
  "model/field-path",
  "model/ids",
  "model/status-pattern",
  "providers",
  "rules/envelope",
  "rules/filter",
  "rules/keys",
  "rules/retry",
  "rules/values",
];
const { outputFiles } = buildSync({
  stdin: {
    contents: MODULES.map((name) => `export * from "./src/${name}";`).join("\n"),
    resolveDir: `${import.meta.dirname}/..`,
  },
  bundle: true,
  platform: "node",
  write: false,
});
const bundle = { exports: {} };
new Function("module", "require", outputFiles[0].text)(bundle, createRequire(import.meta.url));
const ours = bundle.exports;

const SIZE = 50_000;
const FORM = "application/x-www-form-urlencoded";
const MULTIPART = "multipart/form-data; boundary=b";
const head = { method: "POST", path: "/", query: "", url: "https://a/in/a", receivedAt: 0 };
const filter = ours.compileFilter({ body: { $or: [{ "a.a": 7 }, { a: { $gt: 7 } }] } });
const keyOf = ours.compileDedupKey({ exclude_fields: ["body.a.a"] });

const read = (body, type = "") => {
  const message = { ...head, headers: { "content-type": type }, body };
  filter(ours.envelopeOf(message));
  keyOf(ours.envelopeOf(message));
  ours.indexTermsOf(message);
};
const verify = (provider, headers, body = "") =>
  ours.verify({ type: "PROVIDER_SIGNATURE", provider, secret: "abcd" }, { ...head, headers, body });
const refusing = (parse) => {
  try {
    parse();
  } catch (error) {
    if (error.status !== 400) throw error;
  }
};

/** `fill(piece)` repeats the piece up to the size. */
const CASES = {
  "JSON, one long integer": (fill) => read(`[${fill("9")}]`),
  "JSON, many long integers": (fill) => read(`[${fill("12345678901234567890,")}1]`),
  "JSON, a long fraction": (fill) => read(`[12345678901234567890,${fill("1")}.5]`),
  "JSON, escapes": (fill) => read(`[12345678901234567890,"${fill('\\"')}"]`),
  "JSON, brackets": (fill) => read(fill("[")),
  "JSON, spaces": (fill) => read(`${fill(" ")}x`),
  "form, one name": (fill) => read(fill("a=1&"), FORM),
  "form, digits": (fill) => read(`a=${fill("1")}x`, FORM),
  "form, JSON fields": (fill) => read(fill('a={"a":1}&'), FORM),
  "form, escapes that are not UTF-8": (fill) => read(`a=${fill("%F6a")}`, FORM),
  "form, a charset": (fill) => read(fill("a=%F6&"), `${FORM}; charset=latin1`),
  "content type": (fill) => read("a", `${fill("/json ")};${fill(" ")};charset=${fill(" ")}x`),
  "multipart, near boundaries": (fill) => read(`--b\r\na: b\r\n\r\n${fill("\r\n--")}`, MULTIPART),
  "multipart, padded headers": (fill) =>
    read(`${fill(`--b\r\ncontent-disposition: ;${" ".repeat(999)};\r\n\r\n\r\n`)}--b--`, MULTIPART),
  "field path": (fill) => ours.parseFieldPath(`body${fill(".a b")}.a${fill(" ")}`),
  "status pattern": (fill) => ours.parseStatusPattern(`!${fill(" ")}x`),
  "Retry-After": (fill) =>
    ours.nextRetryDelay(
      { count: 1 },
      { attemptNumber: 1, status: 503, retryAfter: `Mon ${fill("11:")}` },
      0,
      0,
    ),
  "signature list": (fill) => verify("STRIPE", { "stripe-signature": `t=1${fill(",v1=a")}` }),
  "signature, spaces": (fill) => verify("PADDLE", { "paddle-signature": `h1=${fill(" ")}x` }),
  "Basic credentials": (fill) => verify("POSTMARK", { authorization: `Basic${fill(" ")}a b` }),
  "Twilio's form": (fill) =>
    verify("TWILIO", { "x-twilio-signature": "a", "content-type": FORM }, fill("a=1&")),
  cursor: (fill) => refusing(() => ours.parseCursor(`1.${fill("a")}!`)),
  id: (fill) => ours.parseRecordId("evt", `evt_${fill("a")}!`),
};

/** The least processor time of five runs, in milliseconds. */
async function time(run, size) {
  let least = Number.POSITIVE_INFINITY;
  for (let round = 0; round < 5; round++) {
    const [clock, processor] = [performance.now(), process.cpuUsage()];
    await run((piece) => piece.repeat(size / piece.length));
    const { user, system } = process.cpuUsage(processor);
    least = Math.min(least, performance.now() - clock, (user + system) / 1000);
  }
  return least;
}

const rows = {};
for (const [name, run] of Object.entries(CASES)) {
  const [small, large] = [await time(run, SIZE), await time(run, 10 * SIZE)];
  // Below a tenth of a millisecond, the ratio is noise.
  const growth = large / Math.max(small, 0.1);
  rows[name] = { "50 KB, ms": +small.toFixed(2), "500 KB, ms": +large.toFixed(2) };
  rows[name].growth = Math.round(growth);
  if (growth > 50) process.exitCode = 1;
}
console.table(rows);
