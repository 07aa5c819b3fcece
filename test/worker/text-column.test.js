import { env } from "cloudflare:workers";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { all, eachTuple, sql, TextColumn } from "../../src/store/sql";

const piece = fc.oneof(
  fc.constantFrom('"', "\\", " ", "\ufeff", "\r\n", "\ud83d", "\ude00"),
  fc.string({ unit: "binary" }),
);
const text = fc
  .array(piece, { maxLength: 4 })
  .map((pieces) => pieces.join("").replaceAll("\0", ""));

test("texts reach D1 as they would as parameters of their own", async () => {
  const property = fc.property(fc.array(fc.option(text), { minLength: 1 }), async (texts) => {
    const column = new TextColumn();
    const tuples = texts.map((each) => column.add(each));
    const rows = await all(env.DB, sql`SELECT ${column.at(0)} AS text FROM ${eachTuple(tuples)}`);
    const alone = await env.DB.batch(
      texts.map((each) => env.DB.prepare("SELECT ? AS text").bind(each)),
    );
    expect(rows).toEqual(alone.flatMap(({ results }) => results));
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
