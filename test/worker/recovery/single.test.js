import { describe, expect, test } from "vitest";
import {
  api,
  call,
  count,
  events,
  get,
  list,
  newRoute,
  post,
  retryEvent,
  retryRequest,
  triggersOf,
} from "../../support/gateway";
import {
  githubHeaders,
  keyedSource,
  nowInSeconds,
  providerSource,
  stripeHeaders,
} from "../../support/signatures";
import { placesHolding } from "../../support/storage";
import { QUIET_MS, sleep, until } from "../../support/waiting";

const HOUR_MS = 3_600_000;
const statusOf = async (path, body) => (await call("POST", path, body)).status;

async function failedEvent(settings) {
  const route = await newRoute({ replies: [{ status: 500, times: 1 }], ...settings });
  await route.send("payload");
  return { route, event: await route.event("FAILED") };
}

describe.concurrent("retrying an event", () => {
  test("makes a new event of the same delivery, under the retry rule", async () => {
    const { route, event } = await failedEvent({
      rules: [{ type: "retry", count: 1, interval: 10 }],
      replies: [{ status: 500, times: 3 }],
    });
    const answer = await api("POST", `/events/${event.id}/retry`, undefined, 202);
    expect(answer).toMatchObject({ ok: true, queued: true, event_id: event.id });
    expect(await get(`/events/${answer.replay_event_id}`)).toMatchObject({
      is_retry: true,
      retry_kind: "single",
      retry_parent_event_id: event.id,
    });
    expect(await route.event("SUCCESSFUL")).toMatchObject({
      id: answer.replay_event_id,
      request_id: event.request_id,
      attempts: 2,
    });
    expect(await get(`/events/${event.id}`)).toMatchObject({
      status: "FAILED",
      attempts: 2,
      retried_at: answer.retried_at,
    });
    const calls = await route.receiver.calls();
    expect(triggersOf(calls)).toEqual(["INITIAL", "AUTOMATIC", "MANUAL", "AUTOMATIC"]);
    expect(calls[2].headers).toMatchObject({
      "x-fasthook-event-id": answer.replay_event_id,
      "x-fasthook-delivery-id": event.id,
      "x-fasthook-attempt": "1",
    });
  });

  test.each([
    ["source", "disable"],
    ["connection", "disable"],
    ["destination", "disable"],
    ["connection", "pause"],
  ])("is a 409 after %s %s", async (kind, action) => {
    const { route, event } = await failedEvent();
    await api("POST", `/${kind}s/${route[kind].id}/${action}`);
    const { status, body } = await call("POST", `/events/${event.id}/retry`);
    expect([status, body.message]).toEqual([409, expect.stringContaining(kind)]);
    expect(await count("/events", { connection_id: route.connection.id })).toBe(1);
  });

  test("is a 409 for an ignored event", async () => {
    const route = await newRoute({ rules: [{ type: "filter", path: "/other" }] });
    await route.send();
    expect(await statusOf(`/events/${(await route.event("CANCELLED")).id}/retry`)).toBe(409);
  });

  test("cancels one that still waits", async () => {
    const route = await newRoute({
      rules: [{ type: "retry", count: 1, interval: HOUR_MS }],
      replies: [{ status: 500, times: 1 }],
    });
    await route.send();
    const event = await route.event("SCHEDULED");
    await retryEvent(event);
    await route.event("SUCCESSFUL");
    expect(await route.event("CANCELLED")).toMatchObject({
      id: event.id,
      attempts: 1,
      next_attempt_at: null,
    });
  });

  test("takes the place of the retries of one in flight", async () => {
    const route = await newRoute({
      rules: [{ type: "retry", count: 5, interval: 10 }],
      replies: [{ status: 500, hold: true, times: 1 }],
    });
    await route.send();
    await route.receiver.received();
    await retryEvent(await route.event("QUEUED"));
    await route.event("SUCCESSFUL");
    await route.receiver.release();
    expect((await route.event("CANCELLED,FAILED")).attempts).toBe(1);
    expect((await route.receiver.load()).count).toBe(2);
  });

  test("a failure is unresolved unless a replay is under way or has succeeded", async () => {
    const { route, event } = await failedEvent();
    const unresolved = async () =>
      (await list("/events", { connection_id: route.connection.id, unresolved: true })).map(
        ({ id }) => id,
      );
    expect(await unresolved()).toEqual([event.id]);
    await route.receiver.script({ hold: true, status: 500 });
    const replayId = await retryEvent(event);
    expect(await unresolved()).toEqual([]);
    await route.receiver.received(2);
    await route.receiver.recover();
    await route.events("FAILED", 2);
    expect(await unresolved()).toEqual([replayId]);
    await retryEvent({ id: replayId });
    await route.event("SUCCESSFUL");
    expect(await unresolved()).toEqual([]);
  });
});

describe.concurrent("retrying a request", () => {
  test("makes a new request, routed under the current rules", async () => {
    const route = await newRoute({ rules: [{ type: "filter", path: "/other" }] });
    const id = await route.send("payload", { path: "/a?b=c", headers: { "x-topic": "paid" } });
    await route.event("CANCELLED");
    await api("PATCH", `/connections/${route.connection.id}`, { rules: [] });
    const answer = await api("POST", `/requests/${id}/retry`, undefined, 202);
    expect(answer).toMatchObject({
      ok: true,
      queued: true,
      request_id: id,
      source_id: route.source.id,
    });
    const headers = {
      "x-topic": "paid",
      "x-fasthook-trigger": "MANUAL",
      "x-fasthook-request-id": answer.replay_request_id,
    };
    expect(await route.receiver.received()).toMatchObject([
      { text: "payload", url: "/hook/a?b=c", headers },
    ]);
    expect(await get(`/requests/${answer.replay_request_id}`)).toMatchObject({
      is_retry: true,
      retry_kind: "single",
      retry_parent_request_id: id,
    });
    expect((await get(`/requests/${id}`)).retried_at).not.toBeNull();
  });

  test("connection_ids mends one branch and leaves the others", async () => {
    const { route, event } = await failedEvent();
    const other = await newRoute({ source: route.source });
    await retryRequest(event.request_id, { connection_ids: [route.connection.id] });
    await route.event("SUCCESSFUL");
    await route.send("later");
    await other.event("SUCCESSFUL");
    expect(await other.receiver.texts()).toEqual(["later"]);
    expect(await count("/events", { source_id: route.source.id, unresolved: true })).toBe(0);
  });

  test("is held by a paused connection, and refused by a disabled source", async () => {
    const { route, event } = await failedEvent();
    await route.turn("pause");
    await retryRequest(event.request_id);
    await route.event("HOLD");
    await route.turn("unpause");
    expect(triggersOf(await route.receiver.received(2))).toEqual(["INITIAL", "UNPAUSE"]);
    await api("POST", `/sources/${route.source.id}/disable`);
    expect(await statusOf(`/requests/${event.request_id}/retry`)).toBe(409);
  });

  async function rejected(source, body, headers) {
    const route = await newRoute({ source });
    expect((await post(route.source, body, { headers })).status).toBe(401);
    const [{ id }] = await list("/requests", { source_id: route.source.id });
    const mend = (auth) => api("PATCH", `/sources/${route.source.id}`, { config: { auth } });
    return { route, id, mend };
  }

  test("a rejected one gets in only once it verifies", async () => {
    const { route, id, mend } = await rejected(
      providerSource("GITHUB", "mistyped"),
      "{}",
      githubHeaders("right", "{}"),
    );
    expect(await statusOf(`/requests/${id}/retry`)).toBe(409);
    await mend({ secret: "right" });
    expect(await get(`/requests/${await retryRequest(id)}`)).toMatchObject({
      status: "accepted",
      verified: true,
      rejection_cause: null,
    });
    expect(await route.receiver.received()).toHaveLength(1);
  });

  test("a rejected one is checked as of the time that it arrived", async () => {
    const signedAt = nowInSeconds() - 296;
    const { id, mend } = await rejected(
      { type: "STRIPE" },
      "{}",
      stripeHeaders("whsec_right", "{}", signedAt),
    );
    await mend({ secret: "whsec_right" });
    await until(nowInSeconds, (now) => now > signedAt + 301);
    expect(await statusOf(`/requests/${id}/retry`)).toBe(202);
  });

  test("a rejected one's credential serves the check, and goes no further", async () => {
    const { route, id, mend } = await rejected(keyedSource("mistyped"), "{}", {
      "x-key": "the-senders-key",
    });
    await mend({ api_key: "the-senders-key" });
    await retryRequest(id);
    expect((await route.receiver.received())[0].headers).not.toHaveProperty("x-key");
    expect(await placesHolding("the-senders-key")).toEqual([]);
  });

  test("a forgery that a disabled source turned away stays out", async () => {
    const { source } = await newRoute({
      source: { ...providerSource("GITHUB", "right"), disabled_at: "2026-01-01T00:00:00Z" },
    });
    for (const secret of ["forged", "right"])
      await post(source, "{}", { headers: githubHeaders(secret, "{}") });
    await api("POST", `/sources/${source.id}/enable`);
    const requests = await list("/requests", { source_id: source.id });
    expect(await Promise.all(requests.map(({ id }) => statusOf(`/requests/${id}/retry`)))).toEqual([
      409, 202,
    ]);
  });
});

describe.concurrent("cancelling", () => {
  test("ends a held event, which is then never sent and can be retried", async () => {
    const route = await newRoute();
    await route.turn("pause");
    await route.send("cancelled");
    const event = await route.event("HOLD");
    expect(await api("POST", `/events/${event.id}/cancel`)).toMatchObject({
      id: event.id,
      status: "CANCELLED",
      ignored_reason: null,
    });
    expect(await statusOf(`/events/${event.id}/cancel`)).toBe(409);
    await route.turn("unpause");
    await sleep(QUIET_MS);
    expect(await route.receiver.calls()).toEqual([]);
    await retryEvent(event);
    expect(await route.receiver.received()).toMatchObject([{ text: "cancelled" }]);
  });

  test("ends a replay straight after it was made", async () => {
    const { route, event } = await failedEvent({
      config: { rate_limit: 1, rate_limit_period: "hour" },
    });
    expect((await api("POST", `/events/${await retryEvent(event)}/cancel`)).status).toBe(
      "CANCELLED",
    );
    await events({ connection_id: route.connection.id, unresolved: true });
  });

  test("is a 409 once the event has finished", async () => {
    expect(await statusOf(`/events/${(await failedEvent()).event.id}/cancel`)).toBe(409);
  });
});
