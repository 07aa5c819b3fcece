import * as fc from "fast-check";
import { expect, test } from "vitest";
import { applyPatch, differences, patchOf, same } from "../../../src/dashboard/lib/changes";

const word = fc.constantFrom(null, "a", "b");
const record = fc.record({
  name: word,
  type: fc.constantFrom("HTTP", "CLI"),
  config: fc.record({
    timeout: fc.constantFrom(null, 0, 5),
    circuit_breaker: fc.option(fc.record({ failures: fc.nat(1), cooldown: fc.nat(1) })),
    auth_type: word,
    auth: fc.option(fc.dictionary(fc.constantFrom("token", "header_name"), word)),
  }),
});
const check = (property) => fc.assert(property, { seed: 15, numRuns: 500 });

test("a patch turns one record into the other, and is empty for an untouched one", async () => {
  await check(
    fc.property(record, record, (before, after) => {
      expect(patchOf(before, structuredClone(before))).toEqual({});
      expect(same(applyPatch(before, patchOf(before, after)), after)).toBe(true);
    }),
  );
});

test("a rename keeps whatever someone else has changed", async () => {
  await check(
    fc.property(record, record, (opened, theirs) => {
      const merged = applyPatch(theirs, patchOf(opened, { ...opened, name: "new" }));
      expect(merged).toEqual({ ...theirs, name: "new" });
    }),
  );
});

test("a new kind of authentication is sent whole, with the keys that it shares", () => {
  const config = (auth_type, auth) => ({ config: { timeout: 5, auth_type, auth } });
  const auth = { header_name: "x-key", secret: "new" };
  expect(patchOf(config("A", { header_name: "x-key" }), config("B", auth))).toEqual({
    config: { auth_type: "B", auth },
  });
});

test("in a filter, null and a long integer's last digit count as changes", () => {
  const filter = (body) => ({ rules: [{ type: "filter", body }] });
  for (const [before, after] of [
    [{}, { deleted: null }],
    [{ id: 820982911946154509n }, { id: 820982911946154508n }],
  ]) {
    expect(patchOf(filter(before), filter(after))).toEqual(filter(after));
    expect(differences(filter(before), filter(after))).toMatchObject([{ path: "rules" }]);
  }
});
