import { ApiError, createClient } from "fasthook-edge/client";
import { expect, test } from "vitest";
import { useGateway } from "./support/gateway.js";

const gateway = useGateway();
const connect = (options) =>
  createClient({ url: `${gateway.url}/`, apiKey: gateway.key, ...options });

test("names are escaped, lists are paged, and long integers keep their digits", async () => {
  const client = connect();
  const names = ["a/b?c", "{id}", "café #1"];
  for (const name of names) await client.POST("/sources", { body: { name } });
  for (const id of names)
    expect((await client.GET("/sources/{id}", { params: { id } })).name).toBe(id);
  const listed = await client.listAll("/sources", { query: { limit: 1, dir: "asc" } });
  expect(listed.map(({ name }) => name)).toEqual(names);

  const { connection } = await gateway.route();
  const rules = [{ type: "filter", body: { id: 820982911946154509n } }];
  const change = { params: { id: connection.id }, body: { rules } };
  expect((await client.PATCH("/connections/{id}", change)).rules).toEqual(rules);
});

test("a refusal, a stranger, silence and an abort each throw their own error", async () => {
  const failure = (call) => call.catch((error) => error);
  const refused = await failure(connect().GET("/sources/{id}", { params: { id: "ghost" } }));
  expect(refused).toBeInstanceOf(ApiError);
  expect(refused).toMatchObject({ status: 404, code: "not_found", body: { error: "not_found" } });

  const stranger = await gateway.receiver();
  const elsewhere = connect({ url: stranger.url });
  expect(await failure(elsewhere.GET("/health"))).toMatchObject({ code: "unexpected_reply" });
  stranger.close();
  expect(await failure(elsewhere.GET("/health"))).toMatchObject({ status: 0 });
  const aborted = connect().GET("/health", { signal: AbortSignal.abort() });
  expect((await failure(aborted)).name).toBe("AbortError");
});
