import { button, clipboard, expect, expectAccessible, field, link, test } from "./fixtures.js";

test("an empty instance leads to a first delivered webhook", async ({
  page,
  gateway,
  receiver,
}) => {
  await page.goto(gateway.link);
  await expect(page.getByRole("heading", { name: "Deliver your first webhook" })).toBeVisible();
  expect(page.url()).not.toContain(gateway.key);
  await expectAccessible(page);

  await button(page, "Create source").click();
  await field(page, "Name").fill("shop");
  await expectAccessible(page);
  await button(page, "Save source").click();

  await button(page, "Create destination").click();
  await field(page, "Name").fill("app");
  await field(page, "URL").fill(receiver.url);
  await expectAccessible(page);
  await button(page, "Save destination").click();

  await link(page, "Create connection").click();
  await expect(page.getByText("15 retries over 3 d")).toBeVisible();
  await expectAccessible(page);
  await button(page, "Save connection").click();

  await button(page, "Copy source URL").click();
  const [source] = (await gateway.api("GET", "/sources")).models;
  await expect.poll(() => clipboard(page)).toBe(source.url);
  await button(page, "Send a test webhook").click();
  await link(page, "See its trace").click();
  await expect(page.getByText("Delivered after 1 attempt.")).toBeVisible();
  await expectAccessible(page);
  expect(receiver.calls).toHaveLength(1);
  expect(receiver.calls[0].headers.cookie).toBeUndefined();
});

test("a provider's connection starts with its dedup key, and editing keeps a secret", async ({
  page,
  open,
  gateway,
  refusals,
}) => {
  await open("/connections/new");
  const dialog = page.getByRole("dialog");
  await button(page, "New source").click();
  await field(dialog, "Name").fill("payments");
  await field(dialog, "Provider").selectOption("PayPal");
  await field(dialog, "Webhook ID").fill("not for Stripe");
  await field(dialog, "Provider").selectOption("Plaid");
  await expect(field(dialog, "Environment")).toBeVisible();
  await expect(field(dialog, "Secret")).toBeEmpty();
  await field(dialog, "Client id").fill("not for Stripe either");
  await field(dialog, "Provider").selectOption("Stripe");
  await field(dialog, "Secret").fill("whsec_example");
  await button(dialog, "Save source").click();
  await expect(field(page, "Fields")).toHaveValue("body.id");

  await button(page, "New destination").click();
  await field(dialog, "Name").fill("app");
  await field(dialog, "Type").selectOption("Mock API");
  await field(dialog, "Circuit breaker").check();
  await button(dialog, "Save destination").click();
  await expect(dialog).toHaveCount(0);

  refusals.push(400);
  await field(page, "On these statuses").fill("soon");
  await button(page, "Save connection").click();
  await expect(page.getByRole("alert")).toContainText("is not a status pattern");
  await field(page, "On these statuses").fill("429, 500-599");
  await button(page, "Save connection").click();

  await button(page, "Edit payments").click();
  await field(dialog, "Name").fill("stripe");
  await button(dialog, "Save source").click();
  await expect(link(page, "stripe")).toBeVisible();
  const [connection] = (await gateway.api("GET", "/connections")).models;
  expect(connection.source.config.auth.secret).toBe("[redacted]");
  expect(connection.destination.config.circuit_breaker).toEqual({ failures: 5, cooldown: 30_000 });
  expect(connection.rules).toEqual([
    { type: "deduplicate", window: 3_600_000, include_fields: ["body.id"] },
    {
      type: "retry",
      strategy: "exponential",
      interval: 8000,
      count: 15,
      response_status_codes: ["429", "500-599"],
    },
  ]);
});
