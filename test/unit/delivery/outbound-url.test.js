import * as fc from "fast-check";
import { expect, test } from "vitest";
import { outboundUrl } from "../../../src/delivery/outbound-url";
import { SEEDED } from "../rules/support";

const config = {
  url: "https://receiver.test/hooks/shop?token=ours",
  path: null,
  path_forwarding_disabled: false,
};
const made = (...units) =>
  fc.string({ unit: fc.constantFrom(...units), maxLength: 10, size: "max" });
const paths = made(
  "/",
  "/",
  "..",
  ".",
  "%2e",
  "%2E",
  "%252e",
  "%2f",
  "%5c",
  "\\",
  ";",
  "\t",
  " ",
  "%00",
  "a",
  "@",
  "?",
  "#",
);
const queries = made(
  "&",
  "&",
  ";",
  "=",
  "=x",
  "token",
  "token",
  "TOKEN",
  "%74oken",
  "[]",
  "+",
  "#",
  "?",
  "a",
);

test("no path leaves the destination's, however often a receiver decodes it", async () => {
  const property = fc.property(paths, (path) => {
    let url = new URL(outboundUrl(config, { path: `/${path}`, query: "" }));
    expect([url.origin, url.search, url.hash]).toEqual([
      "https://receiver.test",
      "?token=ours",
      "",
    ]);
    for (let decodings = 0; decodings < 3; decodings++) {
      expect(`${url.pathname}/`).toMatch(/^\/hooks\/shop\//);
      url = new URL(url.origin + decodeURIComponent(url.pathname));
    }
  });
  await fc.assert(property, { ...SEEDED, numRuns: 3000 });
});

test("no query overrides the destination's parameter", async () => {
  const property = fc.property(queries, (query) => {
    const { search, pathname, hash } = new URL(outboundUrl(config, { path: "/", query }));
    expect([pathname, hash]).toEqual(["/hooks/shop", ""]);
    const parameters = [...new URLSearchParams(search.replaceAll(";", "&"))];
    expect(parameters.filter(([name]) => /^ *token(\[\])*$/i.test(name))).toEqual([
      ["token", "ours"],
    ]);
  });
  await fc.assert(property, { ...SEEDED, numRuns: 3000 });
});

test("ordinary paths and queries are passed on as they are", async () => {
  const segments = fc.array(
    fc.constantFrom("a", "v1.2", "a..b", "a%20b", "%C3%A9", "a:b", ".well-known", "100%25"),
    {
      minLength: 1,
    },
  );
  const property = fc.property(segments, segments, (names, values) => {
    const [path, query] = [`/${names.join("/")}`, values.map((value) => `x=${value}`).join("&")];
    expect(outboundUrl(config, { path, query })).toBe(
      `https://receiver.test/hooks/shop${path}?token=ours&${query}`,
    );
    expect(outboundUrl({ ...config, path_forwarding_disabled: true }, { path, query })).toBe(
      config.url,
    );
  });
  await fc.assert(property, SEEDED);
});
