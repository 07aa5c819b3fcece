// biome-ignore-all lint/suspicious/noTemplateCurlyInString: routes files refer to variables this
// way
import { gzipSync } from "node:zlib";
import { afterAll, expect, test } from "vitest";
import { Gateway } from "../support/gateway.js";

// It is never started: `fasthook test` needs no instance.
const folder = new Gateway();
afterAll(() => folder.dispose());

const ROUTES = `sources:
  - { name: stripe, type: STRIPE, config: { auth: { secret: "\${NOT_SET}" } } }
destinations:
  - { name: billing, config: { url: "\${NOT_SET}" } }
transformations:
  - name: slim
    env: { REGION: "\${REGION:-eu}" }
    code: |
      addHandler("transform", (request, { env }) => {
        console.log("saw", request.body.id);
        if (request.body.spin) for (;;);
        const body = { id: request.body.id, region: env.REGION, lines: request.body.data.lines };
        return { ...request, body, headers: { "x-slim": "1" } };
      });
connections:
  - source: stripe
    destination: billing
    rules:
      - { type: deduplicate, window: 60000, include_fields: [body.id] }
      - { type: filter, body: { livemode: true } }
      - { type: transform, transformation: slim }
`;
const live = { id: 1, livemode: true, data: { lines: [1, 2] } };
const entry = (name, request, expected, after) => ({
  name,
  source: "stripe",
  after,
  request,
  expect: { "stripe-to-billing": expected },
});

function run(...tests) {
  folder.write("routes.yaml", `\ufeff${ROUTES.replaceAll("\n", "\r\n")}`);
  folder.write("cases/tests.json", `\ufeff${JSON.stringify({ tests }, null, 1)}`);
  return folder.run("test routes.yaml cases/tests.json");
}

test("every outcome is told apart, with no secret set", async () => {
  const long = '{"id":820982911946154509,"livemode":true,"data":{}}';
  folder.write("cases/paid.gz", gzipSync(long));
  const gzipped = { body_file: "paid.gz", headers: { "Content-Encoding": "gzip" } };
  const result = await run(
    entry(
      "slims",
      { body: live, query: { a: 1 } },
      {
        body: { id: 1, region: "eu", lines: [1, 2] },
        headers: { "X-Slim": 1, authorization: null },
        query: "a=1",
      },
    ),
    entry("test mode", { body: { ...live, livemode: false } }, { outcome: "filtered" }),
    entry("repeat", { body: live }, { outcome: "duplicate" }, { body: { ...live, n: 2 } }),
    entry("after a filtered one", { body: live }, {}, { body: { ...live, livemode: false } }),
    entry("throws", { body: { ...live, data: null } }, { outcome: "failed", error: "lines" }),
    entry("spins", { body: { ...live, spin: true } }, { outcome: "failed" }),
    entry("wrong method", { method: "GET" }, { outcome: "rejected" }),
    entry("from a file", gzipped, { outcome: "duplicate" }, { body: long }),
  );
  expect(result, result.out).toMatchObject({ code: 0, err: "" });
  expect(result.out).toContain("8 tests, all passed.");
});

test("a miss prints a diff and the script's log, and exits 1", async () => {
  const expected = { body: { id: "1", region: "eu", lines: [1], gone: null } };
  expect(
    await run(entry("slims", { body: live }, expected), entry("live", { body: {} }, {})),
  ).toEqual({
    code: 1,
    err: "",
    out: `✗ slims
  stripe-to-billing
    - body.id: "1"
    + body.id: 1
    - body.lines[1]: (absent)
    + body.lines[1]: 2
    - body.gone: null
    + body.gone: (absent)
    console.log: saw 1
✗ live
  stripe-to-billing
    - outcome: "delivered"
    + outcome: "filtered"
2 tests, 2 failed (- expected, + actual).
`,
  });
});

test.each([
  [[], "There are no `tests`"],
  [[{ ...entry("a", {}, {}), source: "strip" }], "is no connection of the source strip"],
  [[{ ...entry("a", {}, {}), expect: {} }], "must name a connection"],
  [[entry("a", {}, { outcome: "filtered", body: {} })], "goes with the outcome delivered"],
  [[entry("a", {}, { bdy: {} })], "bdy: is not a key"],
  [[entry("a", { body_file: "gone.json" }, {})], "there is no such file"],
])("a test that could check nothing is refused: %j", async (tests, message) => {
  expect(await run(...tests)).toEqual({ code: 1, out: "", err: expect.stringContaining(message) });
});
