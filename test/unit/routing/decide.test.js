import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { transformsBeforeFilters } from "../../../src/model/rule-order";
import { BATCH_BOUNDS, decide, orUnavailable } from "../../../src/routing/decide";
import { compilePlan } from "../../../src/routing/plan";
import { runScript } from "../../../src/rules/sandbox";

const SEEDED = { seed: 1, numRuns: 200 };
const transform = (id) => ({ type: "transform", transformation_id: id });
const script = (statements) => (_, message) => {
  const code = `addHandler("transform", (request) => { ${statements}; return request; });`;
  return runScript({ code, env: {} }, message);
};
const rewriting = (change) => async (id, message) => ({
  ok: true,
  message: { ...message, body: change(message.body, id) },
  bodyChanged: true,
  logs: [],
  steps: 1,
});

const candidatesOf = (webhooks) =>
  webhooks.map(({ body = "{}", headers = {}, at = 0 }, position) => ({
    job: { connectionId: "connection", seq: position + 1, requestSeq: position + 1 },
    payload: { request_id: `request${position}`, head: headers, body, object_key: null },
    dedupAt: at,
  }));
const many = (length, webhook = {}) => candidatesOf(Array(length).fill(webhook));

const decideWith = (rules, candidates, effects) =>
  decide(compilePlan(rules), candidates, {
    open: ({ head, body }, _, use) =>
      use({ method: "POST", path: "/", query: "", headers: head, body }, {}),
    findClaims: () => [],
    storeOutput: async (_, head, body) => ({
      head: JSON.stringify(head),
      body,
      size: body.length,
      object_key: null,
    }),
    isOverdue: () => false,
    ...effects,
  });
const outcomesOf = ({ arrivals }) =>
  arrivals.map(({ ending, parcel }) => ending?.ignored ?? ending?.error ?? parcel.body);

// As on Cloudflare, where the clock stands still while code runs.
beforeEach(() => void vi.spyOn(Date, "now").mockReturnValue(0));
afterEach(() => vi.restoreAllMocks());

describe("a batch ends", () => {
  test("with its last candidate if transformations are quick", async () => {
    const effects = { runScript: script("request.body = { seen: true }") };
    const { arrivals, exhausted } = await decideWith([transform("a")], many(40), effects);
    expect([arrivals.length, exhausted]).toEqual([40, false]);
  });

  test.each([
    [1, 4],
    [2, 2],
  ])("under a chain of %i slow transformations after %i events", async (chained, events) => {
    // Each turn of the loop is two steps, so a run takes 300,000.
    const effects = { runScript: script("for (let turn = 0; turn < 150_000; turn++);") };
    const decisions = await decideWith(Array(chained).fill(transform("a")), many(40), effects);
    expect(decisions.arrivals.map(({ ending }) => ending)).toEqual(Array(events).fill(undefined));
    expect(decisions.exhausted).toBe(true);
  });

  test("after five failures", async () => {
    const effects = { runScript: script('throw new Error("no")') };
    const decisions = await decideWith([transform("a")], many(40), effects);
    expect(outcomesOf(decisions)).toEqual(Array(5).fill("TRANSFORMATION_FAILED"));
    expect(decisions.exhausted).toBe(true);
  });

  test("by the bytes that transformations produce", async () => {
    const effects = { runScript: rewriting(() => "x".repeat(110_000)) };
    const { arrivals } = await decideWith([transform("a")], many(200), effects);
    expect(arrivals).toHaveLength(Math.ceil(BATCH_BOUNDS.producedBytes / 110_000));
  });

  test("by the bytes of bodies once inflated", async () => {
    const body = gzipSync(JSON.stringify({ text: "x".repeat(1_500_000) }));
    const zipped = many(20, { body, headers: { "content-encoding": "gzip" } });
    const decisions = await decideWith([{ type: "filter", body: { text: "y" } }], zipped);
    expect(outcomesOf(decisions)).toEqual(["filter", "filter", "filter"]);
  });
});

test("an error fails only the event that met it, unless storage is to blame", async () => {
  const candidates = candidatesOf([{ body: "a" }, { body: "b" }, { body: "c" }]);
  const failingOnB = (fail) => ({
    runScript: (id, message) => (message.body === "b" ? fail() : rewriting(String)(id, message)),
  });
  const broken = () => Promise.reject(new Error("broken"));
  const decisions = await decideWith([transform("a")], candidates, failingOnB(broken));
  expect(outcomesOf(decisions)).toEqual(["a", "ROUTING_FAILED", "c"]);
  expect(decisions.arrivals[1].ending.message).toContain("broken");

  const outage = failingOnB(() => orUnavailable(broken()));
  await expect(decideWith([transform("a")], candidates, outage)).rejects.toThrow("has to wait");
});

test("a rule of an unknown type is not skipped", () => {
  expect(() => compilePlan([{ type: "sample" }])).toThrow('no rule of type "sample"');
});

test("duplicates are the same however the webhooks are cut into batches", async () => {
  const window = 1000;
  const webhook = fc.record({ body: fc.constantFrom("a", "b", "c"), at: fc.nat(5000) });
  const property = fc.property(
    fc.array(webhook, { maxLength: 30 }),
    fc.integer({ min: 1, max: 30 }),
    fc.boolean(),
    async (webhooks, size, hasScript) => {
      const passed = [];
      const expected = webhooks.map(({ body, at }) => {
        if (passed.some((other) => other.body === body && Math.abs(other.at - at) < window))
          return "deduplicate";
        passed.push({ body, at });
        return body;
      });
      const [stored, outcomes, candidates] = [[], [], candidatesOf(webhooks)];
      const firstWith = ({ key, at }) =>
        stored.find((claim) => claim.key === key && Math.abs(claim.at - at) < window)?.seq;
      const ran = [];
      const effects = {
        findClaims: (wanted) => wanted.map(firstWith),
        runScript: async (_, message) => {
          ran.push(message.body);
          return { ok: true, message, logs: [], steps: 1 };
        },
      };
      while (candidates.length > 0) {
        const rules = [{ type: "deduplicate", window }, ...(hasScript ? [transform("p")] : [])];
        const decisions = await decideWith(rules, candidates.splice(0, size), effects);
        stored.push(...decisions.claims);
        outcomes.push(...outcomesOf(decisions));
      }
      expect(outcomes).toEqual(expected);
      expect(ran).toEqual(hasScript ? passed.map(({ body }) => body) : []);
    },
  );
  await fc.assert(property, SEEDED);
});

describe("filters and transformations", () => {
  const letter = fc.constantFrom("p", "q");
  const rule = fc.oneof(
    letter.map(transform),
    letter.map((end) => ({ type: "filter", body: { $ends_with: end } })),
    fc.constant({ type: "delay", delay: 0 }),
  );
  const cases = fc.tuple(fc.array(rule, { maxLength: 6 }), letter);
  const appending = { runScript: rewriting((body, id) => body + id) };
  const outcomeOf = async (rules, body) =>
    outcomesOf(await decideWith(rules, candidatesOf([{ body }]), appending))[0];
  const modelOf = (rules, body) => {
    for (const { type, transformation_id, body: pattern } of rules) {
      if (type === "transform") body += transformation_id;
      if (type === "filter" && !body.endsWith(pattern.$ends_with)) return "filter";
    }
    return body;
  };

  test("run as listed", async () => {
    const property = fc.property(cases, async ([rules, body]) => {
      expect(await outcomeOf(rules, body)).toBe(modelOf(rules, body));
    });
    await fc.assert(property, SEEDED);
  });

  test("that 0.1.0 stored act as they did, once reordered", async () => {
    const property = fc.property(cases, async ([rules, body]) => {
      const asBefore = ["transform", "filter"].flatMap((kind) =>
        rules.filter(({ type }) => type === kind),
      );
      const reordered = JSON.parse(transformsBeforeFilters(JSON.stringify(rules)));
      expect(reordered).toHaveLength(rules.length);
      expect(await outcomeOf(reordered, body)).toBe(modelOf(asBefore, body));
    });
    await fc.assert(property, SEEDED);
  });
});
