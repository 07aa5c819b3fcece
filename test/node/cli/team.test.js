import { expect, test } from "vitest";
import { useGateway } from "../support/gateway.js";

const gateway = useGateway();

test("keys and members are managed with flags", async () => {
  const laptop = await gateway.api("POST", "/destinations", { name: "laptop", type: "CLI" });
  const { data } = await gateway.json(
    "keys create --name dev --scopes tunnel:connect,control:observe " +
      "--destination-ids laptop --expires-at 2999-01-01",
  );
  expect(data).toMatchObject({
    scopes: ["tunnel:connect", "control:observe"],
    destination_ids: [laptop.id],
    expires_at: "2999-01-01T00:00:00.000Z",
  });
  expect((await gateway.run("keys list --output table")).out).toMatch(/dev .*2999.* never/);
  await gateway.json(`keys delete ${data.id}`);

  await gateway.json("members create --email Ops@Example.com --scopes control:read");
  await gateway.json("members update ops@example.com --scopes audit:read");
  expect((await gateway.run("members list --output table")).out).toMatch(/ops@example.com +audit:/);
  await gateway.json("members delete ops@example.com");
  expect((await gateway.json("members list")).count).toBe(0);
});

test("a change is found in the audit log, shown as a diff and put back", async () => {
  const config = { url: "https://receiver.test", rate_limit: 5 };
  await gateway.api("POST", "/destinations", { name: "billing", config });
  await gateway.api("PATCH", "/destinations/billing", { config: { rate_limit: 50 } });
  const list = await gateway.run("audit list --resource-id billing --output table");
  const [, id] = /(aud_\w+) .* admin +destination.updated +billing +config.rate_limit/.exec(
    list.out,
  );
  const { out } = await gateway.run(`audit get ${id} --output table`);
  expect(out).toMatch(/config.rate_limit +5 +50/);
  expect(out).not.toContain("config.url");
  expect((await gateway.json(`audit revert ${id}`)).config.rate_limit).toBe(5);
});

test("a service token goes with each call, and a redirect suggests one", async () => {
  const access = await gateway.receiver(302);
  const line = `sources list --url ${access.url} --api-key fhp_any`;
  expect((await gateway.run(line)).err).toContain("CF_ACCESS_CLIENT_ID");
  const env = { CF_ACCESS_CLIENT_ID: "made-up.access", CF_ACCESS_CLIENT_SECRET: "made-up\r" };
  await gateway.run(line, { env });
  expect(access.calls.at(-1).headers).toMatchObject({
    "cf-access-client-id": "made-up.access",
    "cf-access-client-secret": "made-up",
  });
  const half = await gateway.run(line, { env: { CF_ACCESS_CLIENT_ID: "made-up.access" } });
  expect(half.err).toContain("Set both");
});
