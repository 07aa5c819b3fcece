// Backups of an instance that changes while it is read.
import { expect, test } from "vitest";
import { count, countBecomes, eventually, send, succeeded, useMachine } from "./fixtures.js";

const { machine, receiver, addRoute, folderWithKeyOf } = useMachine();
const bodiesAt = (path) =>
  receiver.calls.filter((call) => call.path === path).map(({ body }) => `${body}`);

test("with traffic between all reads, what was acknowledged before is sent once", async () => {
  const busy = await machine.serve("busy");
  const [flowing, held] = [await addRoute(busy, "flowing"), await addRoute(busy, "waiting")];
  await busy.call("POST", `/connections/${held.id}/pause`);
  const early = Array.from({ length: 1100 }, (_, n) => `early ${n}`);
  for (let n = 0; n < early.length; n += 50)
    await Promise.all(early.slice(n, n + 50).map((body) => send(busy, held, body)));

  let late = 0;
  const url = await machine.proxy(busy, async () => {
    late++;
    await Promise.all([flowing, held].map((route) => send(busy, route, `late ${late}`)));
    await countBecomes(busy, "status=successful", late);
  });
  expect(await machine.run(`backup --url ${url} --api-key ${busy.key} --to moving`)).toMatchObject(
    succeeded,
  );
  await busy.stop();
  receiver.calls = [];

  folderWithKeyOf("busy", "calm");
  expect(await machine.run("restore --data calm --from moving")).toMatchObject(succeeded);
  const calm = await machine.serve("calm");
  for (const { id } of [flowing, held]) await calm.call("POST", `/connections/${id}/unpause`);
  await countBecomes(calm, "status=successful", (await calm.get("/requests/count")).count);
  const bodies = bodiesAt("/waiting");
  expect(bodies.filter((body) => body.startsWith("early")).sort()).toEqual(early.sort());
  expect(new Set(bodies).size).toBe(bodies.length);
  // One attempt each: none is left over from an event that was routed anew.
  expect((await calm.get(`/attempts?connection_id=${flowing.id}`)).count).toBe(
    await count(calm, `connection_id=${flowing.id}`),
  );
});

test("a webhook that is still in the spool is delivered after a restore", async () => {
  const roomy = await machine.serve("full");
  const route = await addRoute(roomy, "spooled");
  await roomy.stop();
  const full = await machine.serve("full", { D1_SIZE_LIMIT_BYTES: "1" });
  // The first write may be what tells ingress that the database is full.
  for (const body of ["first", "second"]) await send(full, route, body);
  await full.stop();
  expect(await machine.run("backup --data full --to spilled")).toMatchObject({
    stdout: expect.stringMatching(/^spool: /),
  });

  folderWithKeyOf("full", "spacious");
  expect(await machine.run("restore --data spacious --from spilled")).toMatchObject(succeeded);
  const spacious = await machine.serve("spacious");
  await spacious.call("POST", `/connections/${route.id}/unpause`);
  await countBecomes(spacious, `status=successful&connection_id=${route.id}`, 2);
  expect(bodiesAt("/spooled")).toContain("second");
});

test("records that are archived during a backup are in it once", async () => {
  const merging = await machine.serve("merging");
  const route = await addRoute(merging, "merged");
  await merging.call("POST", `/connections/${route.id}/pause`);
  const bodies = Array.from({ length: 60 }, (_, n) => `${n}`.padEnd(40_000));
  await Promise.all(bodies.map((body) => send(merging, route, body, "text/plain")));
  await countBecomes(merging, "status=hold", bodies.length);

  // Between two slices of requests, so that the first is read from D1 and the others from R2.
  let isArchived = false;
  const url = await machine.proxy(merging, async (request) => {
    if (isArchived || !request.url.includes("/tables/request_records?after=")) return;
    await merging.stop();
    Object.assign(merging, await machine.serve("merging", { D1_SIZE_LIMIT_BYTES: "4000000" }));
    await eventually(async () => {
      const metrics = await (await merging.request("GET", "/metrics/prometheus")).text();
      expect(Number(/^fasthook_database_size_bytes (\d+)/m.exec(metrics)[1])).toBeLessThan(1.5e6);
    });
    isArchived = true;
  });
  const backup = await machine.run(`backup --url ${url} --api-key ${merging.key} --to merged`);
  expect(backup).toMatchObject({
    ...succeeded,
    stdout: expect.stringContaining("request_records: 60"),
  });
  expect(isArchived).toBe(true);
  await merging.stop();

  folderWithKeyOf("merging", "unmerged");
  expect(await machine.run("restore --data unmerged --from merged")).toMatchObject(succeeded);
  const restored = await machine.serve("unmerged");
  await restored.call("POST", `/connections/${route.id}/unpause`);
  await countBecomes(restored, "status=successful", bodies.length);
  expect(bodiesAt("/merged").sort()).toEqual(bodies.sort());
});
