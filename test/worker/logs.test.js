import { env } from "cloudflare:workers";
import { expect, test, vi } from "vitest";
import { api, bulk, call, newRoute, post, transformRule, WITHOUT_INGEST } from "../support/gateway";
import { keyedSource } from "../support/signatures";
import { tick } from "../support/upkeep";

test("logs are JSON lines with ids and no payload or secret, also in an outage", async () => {
  const spies = ["debug", "log", "info", "warn", "error"].map((level) => vi.spyOn(console, level));
  const route = await newRoute({
    source: keyedSource("private-key"),
    config: { auth_type: "BEARER_TOKEN", auth: { token: "private-token" } },
    rules: [
      await transformRule(
        "console.log(request.body); if (request.body.bad) throw new Error(request.body.card)",
      ),
    ],
    replies: [{ status: 500, body: "private-reply" }],
  });
  const options = {
    path: "/private-path?private-query",
    headers: { "x-key": "private-key", cookie: "private-cookie" },
  };
  const id = await route.send({ card: "private-card" }, options);
  await route.send({ card: "private-card", bad: true }, options);
  await post(route.source, "private-body", { headers: { "x-key": "private-guess" } });
  await route.events("FAILED", 2);
  await bulk("events", { q: "private-card" });
  await route.events("FAILED", 4);
  await api("DELETE", `/requests/${id}`);

  const down = async () => {
    throw new Error("Storage is down");
  };
  const statement = { bind: () => statement, all: down, run: down, raw: down, first: down };
  const bindings = {
    ...WITHOUT_INGEST,
    DB: { prepare: () => statement, batch: down },
    BUCKET: { put: down, get: down, list: down },
  };
  const refused = await post(route.source, { card: "private-card" }, { ...options, bindings });
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([503, "5"]);
  expect(
    (await call("GET", "/requests?q=private-card", undefined, bindings)).status,
  ).toBeGreaterThanOrEqual(500);
  await tick();

  const lines = spies.flatMap(({ mock }) => mock.calls.flat());
  expect(lines.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ level: "error", source_id: route.source.id }),
  );
  for (const secret of ["private-", env.FASTHOOK_API_KEY, route.source.url.split("/").at(-1)])
    expect(lines.join()).not.toContain(secret);
});
