// Ingress gives up on a slow write and makes another, so the slow one may land after an erasure.
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { append } from "../../../src/store/log/append";
import { readLog } from "../../../src/store/log/read";
import { isSpoolEmpty, spool } from "../../../src/store/log/spool";
import { forgetErasures } from "../../../src/upkeep/history-chores";
import { api, list, newRoute } from "../../support/gateway";
import { tickUntil } from "../../support/upkeep";

/** Erases a webhook. Returns a batch with a copy of it and one new webhook. */
async function eraseWithCopy() {
  const route = await newRoute();
  const id = await route.send({ secret: true });
  await route.event("SUCCESSFUL");
  const { entries } = await readLog(env, route.source.id, 0, Number.MAX_SAFE_INTEGER);
  const { seq: _, ...copy } = entries[0];
  await api("DELETE", `/requests/${id}`);
  const storedIds = async () =>
    (await list("/requests", { source_id: route.source.id })).map((request) => request.id);
  return { id, batch: [copy, { ...copy, id: `${id}0` }], storedIds };
}

test("a late append does not bring an erased request back", async () => {
  const { id, batch, storedIds } = await eraseWithCopy();
  await append(env, batch);
  expect(await storedIds()).toEqual([`${id}0`]);
});

test("nor does a copy in the spool, however long it waits there", async () => {
  const { id, batch, storedIds } = await eraseWithCopy();
  await spool(env, batch);
  await env.DB.prepare("UPDATE erasures SET created_at = 0").run();
  await forgetErasures(env, {});
  await tickUntil(() => isSpoolEmpty(env), Boolean);
  expect(await storedIds()).toEqual([`${id}0`]);
  await forgetErasures(env, {});
  expect(await env.DB.prepare("SELECT count(*) AS n FROM erasures").first("n")).toBe(0);
});
