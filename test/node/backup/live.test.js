// Backups of an instance that changes while it is read.
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { SLICE_ROWS } from "../../../src/model/backup";
import { count, countBecomes, eventually, send, succeeded, useMachine } from "./fixtures.js";

const { machine, receiver, addRoute, folderWithKeyOf } = useMachine();
const bodiesAt = (path) =>
  receiver.calls.filter((call) => call.path === path).map(({ body }) => `${body}`);

test("with traffic between every two reads, all that was acknowledged before is delivered exactly once", async () => {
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

test("a body that is packed during a backup is in it once, so that an erasure finds it", async () => {
  const packing = await machine.serve("packing");
  const route = await addRoute(packing, "packed");
  await packing.call("POST", `/connections/${route.id}/pause`);
  const bodies = Array.from({ length: 600 }, (_, n) => `<body ${n}>`);
  for (let n = 0; n < bodies.length; n += 50)
    await Promise.all(
      bodies.slice(n, n + 50).map((body) => send(packing, route, body, "text/plain")),
    );

  // Between the two slices of `requests`, so that the first is read from D1 and the second refers to a pack.
  const url = await machine.proxy(packing, async (request) => {
    if (!request.url.includes("/tables/requests?after=")) return;
    await packing.stop();
    Object.assign(packing, await machine.serve("packing", { D1_SIZE_LIMIT_BYTES: "1" }));
    await eventually(async () => {
      const { rows } = await packing.get(request.url.slice("/v1".length));
      expect(rows.filter(({ pack }) => pack === null)).toEqual([]);
    });
  });
  expect(
    await machine.run(`backup --url ${url} --api-key ${packing.key} --to packed`),
  ).toMatchObject(succeeded);
  await packing.stop();
  const objects = readdirSync(machine.path("packed/objects"), { recursive: true }).filter(
    (name) => name.length > 2,
  );
  const packs = objects
    .map((name) => readFileSync(machine.path("packed/objects", name), "utf8"))
    .join("");
  expect(bodies.filter((body) => packs.includes(body))).toHaveLength(bodies.length - SLICE_ROWS);

  folderWithKeyOf("packing", "unpacking");
  expect(await machine.run("restore --data unpacking --from packed")).toMatchObject(succeeded);
  const restored = await machine.serve("unpacking");
  await restored.call("POST", `/connections/${route.id}/unpause`);
  await countBecomes(restored, "status=successful", bodies.length);
  expect(bodiesAt("/packed").sort()).toEqual(bodies.sort());
});
