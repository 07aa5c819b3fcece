import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { startReceiver } from "../node/support/receiver.js";
import { test as base, button, card, expect, expectAccessible, field, link } from "./fixtures.js";

const test = base.extend({
  /** A stand-in for Cloudflare Access: a loopback key server, and the tokens that it signs. */
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs here
  access: async ({}, use) => {
    const server = await startReceiver();
    const { privateKey, publicKey } = await generateKeyPair("RS256");
    server.reply = JSON.stringify({ keys: [await exportJWK(publicKey)] });
    const token = (email) =>
      new SignJWT({ email, iss: server.url, aud: "dashboard" })
        .setProtectedHeader({ alg: "RS256" })
        .setExpirationTime("5m")
        .sign(privateKey);
    await use({ url: server.url, token });
    server.close();
  },
  variables: ({ access }, use) =>
    use({ ACCESS_TEAM_DOMAIN: access.url, ACCESS_AUD: "dashboard", CLIENT_IP_HEADER: "x-real-ip" }),
});

test("the audit log shows a record's changes as a diff, and puts one back", async ({
  page,
  open,
  route,
  gateway,
  refusals,
}) => {
  const { destination } = await route();
  const path = `/destinations/${destination.id}`;
  for (const rate_limit of [5, 50]) await gateway.api("PATCH", path, { config: { rate_limit } });
  const dialog = page.getByRole("dialog");
  await open(path);
  await link(page, "Changes to billing").click();
  const entries = field(page, "Changes").getByRole("listitem");
  await expect(entries).toHaveCount(3);
  await expect(entries.first().getByRole("deletion")).toHaveText("5");
  await expect(entries.first().getByRole("insertion")).toHaveText("50");
  await expectAccessible(page);

  refusals.push(409);
  await button(entries.nth(1), "Put back…").click();
  await button(dialog, "Put back").click();
  await expect(dialog.getByRole("alert")).toHaveText("Rate limit changed again later.");
  await field(dialog, "Overwrite the later change").check();
  await button(dialog, "Put back").click();
  await expect(entries).toHaveCount(4);
  expect((await gateway.api("GET", path)).config.rate_limit).toBeNull();
});

test("a member signs in through Access, within their scopes and until removed", async ({
  page,
  open,
  route,
  gateway,
  access,
  refusals,
}) => {
  await route();
  const dialog = page.getByRole("dialog");
  refusals.push(401, 403);
  await open("/settings");
  await button(page, "New key").click();
  await field(dialog, "Name").fill("laptop");
  await field(dialog, "tunnel:connect").check();
  await field(dialog, "billing").check();
  await field(dialog, "Expiry").fill("2099-01-31T10:00:01");
  await expectAccessible(page);
  await button(dialog, "Create key").click();
  await page.getByText("Copy the key now").waitFor();
  await page.keyboard.press("Escape");
  await expect(card(page, "API keys")).toContainText(
    /\(only billing\)Until Jan 31, 2099.*Never used/,
  );

  await button(page, "New member").click();
  await field(dialog, "Email").fill("Ops@example.com");
  await button(dialog, "Save member").click();
  await button(page, "Edit ops@example.com").click();
  await field(dialog, "control:execute").check();
  await button(dialog, "Save member").click();
  await expect(card(page, "Members")).toContainText("control:execute");
  await button(page, "Sign out").click();
  await field(page, "API key").waitFor();

  await page.setExtraHTTPHeaders({
    "cf-access-jwt-assertion": await access.token("ops@example.com"),
  });
  await page.goto(`${gateway.url}/ui/connections`);
  await expect(page.getByRole("banner")).toContainText("ops@example.com");
  await button(page, "Pause shop-to-billing").click();
  await button(page, "Unpause shop-to-billing").waitFor();
  await expect(link(page, "Audit log")).toHaveCount(0);
  expect((await gateway.api("GET", "/audit?limit=1")).models[0].actor.name).toBe("ops@example.com");

  await gateway.api("DELETE", "/members/ops@example.com");
  await expect(page.getByText("ops@example.com is not a member")).toBeVisible();
  await expect(page.getByText("shop-to-billing", { exact: true })).toHaveCount(0);
});

test("a source limits its senders and hides fields, and an observer sees no payload", async ({
  page,
  open,
  route,
  gateway,
  refusals,
}) => {
  const { post, source, connection, destination } = await route();
  const id = await post({ type: "order.paid", email: "anna@example.com" });
  const dialog = page.getByRole("dialog");
  refusals.push(400);
  await open("/sources");
  await button(page, "Edit shop").click();
  await dialog.getByText("More settings").click();
  await field(dialog, "Allowed addresses").fill("192.0.2.0/24\nthe office");
  await field(dialog, "Days to keep its history").fill("7");
  await field(dialog, "Redacted fields").fill("body.email");
  await button(dialog, "Save source").click();
  await expect(field(dialog, "Allowed addresses")).toHaveAccessibleDescription(/must be an IP/);
  await field(dialog, "Allowed addresses").fill("192.0.2.0/24");
  await button(dialog, "Save source").click();
  await expect(dialog).toHaveCount(0);
  expect((await gateway.api("GET", `/sources/${source.id}`)).config).toMatchObject({
    allowed_ips: ["192.0.2.0/24"],
    retention_days: 7,
    redact: ["body.email"],
  });

  const signIn = async (scope) => {
    const { data } = await gateway.api("POST", "/project-api-keys", {
      name: scope,
      scopes: [scope],
    });
    await page.goto("about:blank");
    await page.goto(`${gateway.url}/ui/requests/${id}#key=${data.api_key}`);
  };
  await signIn("control:read");
  await expect(field(page, "Body")).toContainText('"email": "[redacted]"');

  // A call beyond its scope would be logged as a 403, and fail the test.
  await signIn("control:observe");
  await expect(page.getByText("Seeing payloads needs the scope control:read.")).toBeVisible();
  await expect(link(page, "Find a webhook")).toHaveCount(0);
  const paths = ["", "/events", "/operations", "/sources", `/connections/${connection.id}`];
  for (const path of [...paths, `/destinations/${destination.id}`]) {
    await page.goto(`${gateway.url}/ui${path}`, { waitUntil: "networkidle" });
    await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
    await expect(page.getByRole("alert").or(field(page, "Search"))).toHaveCount(0);
  }

  await signIn("audit:read");
  await link(page, "Audit log").click();
  await expect(field(page, "Changes")).toContainText("Source updated");
});
