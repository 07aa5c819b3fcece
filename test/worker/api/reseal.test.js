import { env } from "cloudflare:workers";
import { expect, test, vi } from "vitest";
import { seal, unseal } from "../../../src/store/sealing";
import { resealSettings } from "../../../src/store/settings/reseal";
import { signingSecrets } from "../../../src/store/settings/signing-secrets";
import { readState, writeState } from "../../../src/store/state";
import {
  api,
  newConnection,
  newDestination,
  newSource,
  newTransformation,
  racedBy,
  storedAuth,
  storedRow,
} from "./client";

const rotating = { ...env, FASTHOOK_ENCRYPTION_KEY: `${env.FASTHOOK_ENCRYPTION_KEY},old` };
const config = { auth_type: "BASIC_AUTH", auth: { username: "u", password: "p" } };

async function sealUnder(key, table, column, id) {
  const value = unseal(env, (await storedRow(table, id))[column]);
  await env.DB.prepare(`UPDATE ${table} SET ${column} = ? WHERE id = ?`)
    .bind(seal({ FASTHOOK_ENCRYPTION_KEY: key }, value), id)
    .run();
}

test("every sealed setting moves to the current key, and its dependents are told", async () => {
  const [source, destination] = [await newSource({ config }), await newDestination(config)];
  const transformation = await newTransformation(undefined, { env: { A: "1" } });
  const { id } = await newConnection({
    source_id: source.id,
    rules: [{ type: "transform", transformation_id: transformation.id }],
  });
  const secrets = await signingSecrets(env);
  await sealUnder("old", "sources", "auth", source.id);
  await sealUnder("old", "destinations", "auth", destination.id);
  await sealUnder("old", "transformations", "env", transformation.id);
  await writeState(env.DB, "signing_secrets", seal({ FASTHOOK_ENCRYPTION_KEY: "old" }, secrets));

  expect([await resealSettings(rotating), await resealSettings(rotating)]).toEqual([4, 0]);
  expect(await api("GET", `/sources/${source.id}`)).toEqual(source);
  expect(await api("GET", `/destinations/${destination.id}`)).toEqual(destination);
  expect(await api("GET", `/transformations/${transformation.id}`)).toEqual(transformation);
  expect(unseal(env, await readState(env.DB, "signing_secrets"))).toEqual(secrets);
  expect((await storedRow("connections", id)).version).toBe(3);
});

test("a secret that is changed meanwhile is not put back", async () => {
  const { id } = await newSource({ config });
  await sealUnder("old", "sources", "auth", id);
  const change = () =>
    api("PATCH", `/sources/${id}`, { config: { auth: { password: "new" } } }, 200, {
      bindings: rotating,
    });
  await resealSettings({ ...rotating, ...racedBy(change).bindings });
  expect((await storedAuth("sources", id)).password).toBe("new");
});

test("a value whose key is gone is logged, and does not hold up the others", async () => {
  const [lost, kept] = [await newSource({ config }), await newSource({ config })];
  await sealUnder("gone", "sources", "auth", lost.id);
  await sealUnder("old", "sources", "auth", kept.id);
  const log = vi.spyOn(console, "error").mockImplementation(() => {});
  expect(await resealSettings(rotating)).toBe(1);
  expect(log.mock.calls.join()).toContain("no longer lists");
  log.mockRestore();
  await api("DELETE", `/sources/${lost.id}`);
});
