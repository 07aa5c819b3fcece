import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { createRoute, guardedInstance } from "./support/fixture.js";
import { range, until } from "./support/loopback.js";

const ORDER = [{ type: "order" }];
const spooled = (instance) => instance.control("objects", "spool/");

/** One after another, through the isolates in turn. */
async function postInTurn(route, count) {
  const ids = [];
  for (const n of range(count)) ids.push(await route.post({ n }, { isolate: n % 3 }));
  return ids;
}

test("the spool ends by itself, and live webhooks do not wait for it", async () => {
  const instance = await guardedInstance({ isolates: 3, tickMs: 0 });
  const route = await createRoute(instance);
  await instance.faults({ down: ["D1"] });
  const early = await postInTurn(route, 6);
  expect(await spooled(instance)).toHaveLength(6);

  await instance.faults({ down: ["R2"] });
  const live = await route.post({});
  await until("the live webhook arrives", () => route.received().length > 0);
  expect(route.received()).toEqual([live]);

  await instance.faults({});
  await route.events("SUCCESSFUL", 7);
  expect(route.received().sort()).toEqual([...early, live].sort());
  await until("the spool is empty", async () => (await spooled(instance)).length === 0);
});

test("order holds across isolates while D1 and the objects fail in turn", async () => {
  const instance = await guardedInstance({ isolates: 3, tickMs: 0 });
  const route = await createRoute(instance, { rules: ORDER });
  const ids = await postInTurn(route, 3);
  for (const down of [["D1"], [], ["D1"], ["objects"], []]) {
    await instance.faults({ down });
    // Long enough for those that have seen the other failure to try again.
    await new Promise((resolve) => setTimeout(resolve, down[0] === "D1" ? 1100 : 0));
    ids.push(...(await postInTurn(route, 6)));
  }
  await route.events("SUCCESSFUL", ids.length);
  expect(route.received()).toEqual(ids);
});

test("with the ingest objects down, Workers write by themselves", async () => {
  const instance = await guardedInstance({ isolates: 3 });
  const route = await createRoute(instance);
  await instance.faults({ down: ["objects"] });
  const ids = await postInTurn(route, 3);
  await instance.faults({ down: ["objects", "D1"] });
  ids.push(...(await postInTurn(route, 3)));
  await instance.faults({});
  await route.events("SUCCESSFUL", 6);
  expect(route.received().sort()).toEqual(ids.sort());
});

test("spooled webhooks keep the rules and connections under which they were accepted", async () => {
  const instance = await guardedInstance();
  const filter = (kind) => [{ type: "filter", body: { kind } }];
  const route = await createRoute(instance, { rules: filter("old") });
  await instance.faults({ down: ["D1"] });
  const id = await route.post({ kind: "old" });

  await instance.faults({ down: ["R2"] });
  const ends = { source_id: route.source.id, destination_id: route.destination.id };
  await instance.api("POST", "/connections", { ...ends, name: "later" });
  await instance.api("PATCH", `/connections/${route.connection.id}`, { rules: filter("new") });
  expect(await spooled(instance)).toHaveLength(1);
  await instance.faults({});
  await route.events("SUCCESSFUL", 1);
  const next = await route.post({ kind: "new" });
  await until("three have arrived", () => route.received().length === 3);
  expect(route.received()).toEqual([id, next, next]);
});

test("with D1 down a Mailgun webhook is accepted, and its nonce is checked later", async () => {
  const instance = await guardedInstance();
  const route = await createRoute(instance);
  const secret = "made-up-signing-key";
  const verified = { type: "MAILGUN", config: { auth: { secret } } };
  await instance.api("PATCH", `/sources/${route.source.id}`, verified);
  const signed = (token, event) => {
    const timestamp = "1700000000";
    const signature = createHmac("sha256", secret).update(timestamp + token);
    return { signature: { timestamp, token, signature: signature.digest("hex") }, event };
  };
  const before = await route.post(signed("first", "delivered"));
  await instance.faults({ down: ["D1"] });
  const during = await route.post(signed("second", "opened"));
  const forged = [
    await route.post(signed("first", "forged")),
    await route.post(signed("second", "forged")),
  ];
  await instance.faults({});

  await until("all are in the log", async () => (await instance.count("/requests", {})) >= 4);
  await route.events("SUCCESSFUL", 2);
  expect(route.received()).toEqual([before, during]);
  expect(await instance.list("/requests", { status: "rejected" })).toMatchObject(
    forged.map((id) => ({ id, rejection_cause: "SOURCE_AUTH_FAILED", verified: false })),
  );
});
