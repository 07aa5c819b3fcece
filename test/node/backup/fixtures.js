import { cpSync, mkdirSync } from "node:fs";
import { afterAll, beforeAll, expect, vi } from "vitest";
import { Machine } from "./instances.js";

export const TOKEN = "the-receivers-token";
export const succeeded = { status: 0, stderr: "" };
export const refused = (text) => ({ status: 1, stderr: expect.stringContaining(text) });
export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 100 });

export async function send(instance, route, body, type = "application/octet-stream") {
  const response = await fetch(instance.url + route.path, {
    method: "POST",
    body,
    headers: { "content-type": type },
  });
  expect(response.status).toBe(200);
  await response.arrayBuffer();
}

export const count = async (instance, query) =>
  (await instance.get(`/events/count?${query}`)).count;
export const countBecomes = (instance, query, n) =>
  eventually(async () => expect(await count(instance, query)).toBe(n));

/**
 * A machine and a receiver for the calling test file. The receiver refuses the paths in its `down`.
 */
export function useMachine() {
  vi.setConfig({ testTimeout: 180_000, hookTimeout: 180_000 });
  const machine = new Machine();
  const receiver = { calls: [], down: new Set() };
  beforeAll(async () => {
    receiver.url = await machine.listen(({ url, body, headers }) => {
      if (receiver.down.has(url)) return [503, "down \0 for now"];
      receiver.calls.push({ path: url, body, authorization: headers.authorization });
      return [200, "ok"];
    });
  });
  afterAll(() => machine.cleanUp());

  async function addRoute(instance, name, rules = []) {
    const source = await instance.call("POST", "/sources", { name });
    const config = {
      url: `${receiver.url}/${name}`,
      auth_type: "BEARER_TOKEN",
      auth: { token: TOKEN },
    };
    const destination = await instance.call("POST", "/destinations", { name, config });
    const { id } = await instance.call("POST", "/connections", {
      source_id: source.id,
      destination_id: destination.id,
      rules,
    });
    return { id, path: new URL(source.url).pathname };
  }

  function folderWithKeyOf(original, name) {
    mkdirSync(machine.path(name));
    cpSync(machine.path(original, "encryption-key"), machine.path(name, "encryption-key"));
  }

  return { machine, receiver, addRoute, folderWithKeyOf };
}
