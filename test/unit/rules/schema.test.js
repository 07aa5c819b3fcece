import { expect, test } from "vitest";
import { z } from "zod";
import { rulesSchema } from "../../../src/model/schemas/rules";

const WEEK = 7 * 24 * 3_600_000;
const filter = (body) => ({ type: "filter", body });
const dedupe = (fields) => ({ type: "deduplicate", window: 1000, ...fields });
const retry = (fields) => ({ type: "retry", count: 1, ...fields });
const complaints = (rules) =>
  rulesSchema
    .safeParse(rules)
    .error?.issues.map(({ path, message }) => `${path.join(".")}: ${message}`)
    .join("\n");

test("good rules are saved as given", () => {
  const rules = [
    filter({ id: { $gt: 820982911946154508n } }),
    { type: "filter", path: "/a" },
    { type: "transform", transformation_id: "a" },
    { type: "transform", transformation_id: "b" },
    dedupe({
      window: WEEK,
      include_fields: ["body.items[*].id", "headers.content-type", 'body["a[b]"]', "path"],
    }),
    { type: "delay", delay: WEEK },
    retry({ interval: 0, response_status_codes: [429, "429", "500-599", ">=500", "!501"] }),
    { type: "order" },
  ];
  expect(rulesSchema.parse(rules)).toStrictEqual(rules);
});

test("a strategy may be in any letter case", () => {
  expect(rulesSchema.parse([retry({ strategy: "EXPONENTIAL" })])[0].strategy).toBe("exponential");
});

test.each([
  [{ type: "dedupe" }, "deduplicate"],
  [{ type: "filter" }, "at least one of body"],
  [{ type: "filter", path: { starts_with: "/a" } }, "0.path: path takes a string"],
  [{ type: "filter", headers: "x-id" }, "0.headers: headers takes an object"],
  [filter({ a: { $equals: 1 } }), "0.body.a.$equals: Unknown operator $equals; use one of $eq"],
  [filter({ $or: [{ a: { $ref: "b" } }] }), "0.body.$or.0.a.$ref"],
  [filter({ a: { $eq: { $ref: "b" } } }), "$ref is not supported"],
  [filter({ $or: [] }), "$or takes a list"],
  [filter({ $gt: true }), "$gt takes a number"],
  [filter({ $exists: "yes" }), "true or false"],
  [filter({ $starts_with: [1] }), "list of strings"],
  [filter({ $regex: "(?=a)" }), "RE2"],
  [filter(JSON.parse("[".repeat(33) + "]".repeat(33))), "32 levels"],
  [dedupe({ window: 999 }), "0.window"],
  [dedupe({ window: WEEK + 1 }), "0.window"],
  [dedupe({ include_fields: ["body.a"], exclude_fields: ["body.b"] }), "not both"],
  [{ type: "delay", delay: WEEK + 1 }, "0.delay"],
  [retry({ count: 101 }), "0.count"],
  [retry({ strategy: "random" }), "exponential"],
  [retry({ intervall: 5 }), "intervall"],
])("wrong rule %# is refused with its cause", (rule, cause) =>
  expect(complaints([rule])).toContain(cause),
);

test.each([
  "id",
  "bodyx",
  "body.",
  "body..a",
  "body.a[",
  "body.a[-1]",
  "body.*",
  "body.a ",
  "path.a",
])("%j is no field path", (path) =>
  expect(complaints([{ type: "order", key_fields: [path] }])).toContain("0.key_fields.0"),
);

test.each(["5xy", "599-500", "", 99, 600, ">599", "!!500"])("%j is no status pattern", (code) => {
  expect(complaints([retry({ response_status_codes: [code] })])).toContain(
    "0.response_status_codes.0",
  );
});

test("a second rule of one type is refused", () => {
  expect(complaints([retry(), retry()])).toBe("1.type: A connection takes only one retry rule");
});

test("the schema converts to JSON Schema", () => {
  for (const document of [
    z.toJSONSchema(rulesSchema),
    z.toJSONSchema(rulesSchema, { io: "input" }),
  ]) {
    expect(JSON.stringify(document)).toContain('"enum":["linear","exponential"]');
  }
});
