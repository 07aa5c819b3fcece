import { env } from "cloudflare:workers";
import { beforeAll, expect, test } from "vitest";
import { parseRecordId, recordId } from "../../../src/model/syntax/ids";
import { SUBREQUESTS_PER_INVOCATION } from "../../../src/runtime/platform-limits";
import { metered } from "../../../src/upkeep/metered-env";
import { call, newRoute, range, retryEvent } from "../../support/gateway";
import { archiveAll } from "../../support/upkeep";

const LONGEST_LIST = 500;
const [requestIds, eventIds] = [[], []];

// The sources take turns, so that every id lies within the range of many archived chunks.
beforeAll(async () => {
  const routes = await Promise.all(range(6).map(() => newRoute()));
  for (const n of range(4)) for (const route of routes) requestIds.push(await route.send({ n }));
  for (const route of routes) {
    const events = await route.events("SUCCESSFUL", 4);
    eventIds.push(events[0].id, await retryEvent(events[1]));
    await route.events("SUCCESSFUL", 5);
  }
  await archiveAll();
});

/** Lists by `known` ids and as many unknown ones as a list may have. A D1 call counts as ten. */
async function listAmongUnknown(path, name, known, unknownLike) {
  const unknown = range(LONGEST_LIST - known.length).map((n) =>
    unknownLike(known[n % known.length], n),
  );
  let subrequests = 0;
  const bindings = metered(env, { countSubrequests: (count) => (subrequests += count) });
  const query = `${name}=${[...unknown, ...known]}&limit=255`;
  const { status, body } = await call("GET", `${path}?${query}`, undefined, bindings);
  expect(status).toBe(200);
  expect(subrequests).toBeGreaterThan(0);
  expect(subrequests).toBeLessThan(SUBREQUESTS_PER_INVOCATION / 4);
  return body.models;
}

test("the longest list of request ids stays within an invocation's calls", async () => {
  const known = requestIds.slice(6, 18);
  const events = await listAmongUnknown("/events", "request_id", known, (id, n) => `${id}${n}`);
  expect(new Set(events.map(({ request_id }) => request_id))).toEqual(new Set(known));
});

test("so does the longest list of event ids, with replays among them", async () => {
  const attempts = await listAmongUnknown("/attempts", "event_id", eventIds, (id, n) => {
    const { connectionId, seq } = parseRecordId("evt", id);
    return recordId("evt", connectionId, seq + 11 + n);
  });
  expect(attempts.map(({ event_id }) => event_id).sort()).toEqual(eventIds.toSorted());
});
