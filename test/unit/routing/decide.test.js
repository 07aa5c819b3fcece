import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { decide } from "../../../src/routing/decide";
import { compilePlan } from "../../../src/routing/plan";
import { Transformer } from "../../../src/routing/transform";

const EVENTS = 40;
const head = JSON.stringify({ method: "POST", path: "/", query: "", headers: {} });

/** Decides one batch under a connection that runs `statements` in each of `chained` transformations. */
function decideWith(statements, chained = 1) {
  const code = `addHandler("transform", (request) => { ${statements}; return request; });`;
  const rules = Array(chained).fill({ type: "transform", transformation_id: "script" });
  const context = {
    env: {},
    plan: compilePlan(JSON.stringify(rules)),
    claims: { find: () => new Map() },
    transformer: new Transformer({}, new Map([["script", { id: "script", code, env: null }]])),
  };
  const candidates = Array.from({ length: EVENTS }, (_, seq) => ({
    job: { connectionId: "connection", seq, requestSeq: seq },
    parcel: { request_id: `request${seq}`, head, body: "{}", size: 2, object_key: null },
    receivedAt: 0,
  }));
  return decide(context, candidates);
}

// As on Cloudflare, where the clock stands still while code runs.
beforeEach(() => void vi.spyOn(Date, "now").mockReturnValue(0));
afterEach(() => vi.restoreAllMocks());

test("quick transformations take the whole batch without a rest", async () => {
  const { arrivals, restMs } = await decideWith("request.body = { seen: true }");
  expect(arrivals).toHaveLength(EVENTS);
  expect(restMs).toBeUndefined();
});

test.each([
  [1, 4],
  [2, 2],
])(
  "a chain of %i slow transformations that succeed ends the slice after %i events",
  async (chained, events) => {
    // Each turn of the loop is two steps, so a run takes 300,000.
    const { arrivals, restMs } = await decideWith(
      "for (let turn = 0; turn < 150_000; turn++);",
      chained,
    );
    expect(arrivals.map(({ ending }) => ending)).toEqual(Array(events).fill(undefined));
    expect(restMs).toBe(0);
  },
);

test("failures end the slice", async () => {
  const { arrivals, restMs } = await decideWith('throw new Error("no")');
  expect(arrivals.map(({ ending }) => ending.error)).toEqual(
    Array(5).fill("TRANSFORMATION_FAILED"),
  );
  expect(restMs).toBe(0);
});
