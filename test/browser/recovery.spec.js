import { button, expect, expectAccessible, field, link, test, tile } from "./fixtures.js";

test("an order number leads to each webhook, what each connection did, and a retry", async ({
  page,
  open,
  route,
  gateway,
  receiver,
}) => {
  const { post, source, destination } = await route();
  const connect = (name, rules) =>
    gateway.api("POST", "/connections", {
      name,
      source_id: source.id,
      destination_id: destination.id,
      rules,
    });
  await connect("refunds", [{ type: "filter", body: { type: "order.refunded" } }]);
  receiver.status = 500;
  await post({ type: "order.paid", order: { id: 12345 } });
  await post({ type: "order.noted", note: "about 112345" });
  await expect.poll(() => receiver.calls.length).toBe(2);
  Object.assign(receiver, { status: 200, calls: [] });
  await connect("latecomer");

  // By the keyboard alone.
  await open();
  await link(page, "Find a webhook").press("Enter");
  await expect(field(page, "Search")).toBeFocused();
  await page.keyboard.type("12345");
  await page.keyboard.press("Enter");
  const found = page.getByRole("article");
  const row = (name) => found.getByRole("listitem").filter({ hasText: name });
  await expect(found).toHaveCount(1);
  await expect(row("shop-to-billing")).toContainText("The receiver answered 500");
  await expect(row("refunds")).toContainText("did not match the connection's filter");
  await expect(row("latecomer")).toContainText("made after this request arrived");
  await expectAccessible(page);
  await button(found, "Retry").press("Enter");
  await expect(row("shop-to-billing")).toContainText("Delivered after 1 attempt");
  await link(found, "order.paid").press("Enter");
  await link(page, "← Find a webhook").press("Enter");
  await expect(field(page, "Search")).toHaveValue("12345");

  await field(page, "Search").fill("1123");
  await page.keyboard.press("Enter");
  await button(page, "Look for it within any text").press("Enter");
  await button(found, "Dismiss").press("Enter");
  await expect(row("shop-to-billing")).toContainText("Dismissed");

  await link(page, "latecomer").press("Enter");
  await button(page, "Backfill…").press("Enter");
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("2 requests");
  await button(dialog, "Backfill").press("Enter");
  await expect(dialog).toContainText("2 delivered, 0 waiting");
  expect(receiver.calls).toHaveLength(3);
});

test("an operation follows its replays and withdraws them, and a failure counts once", async ({
  page,
  open,
  route,
  gateway,
  receiver,
}) => {
  const { post, destination } = await route();
  const dialog = page.getByRole("dialog");
  const failed = tile(page, "Failed, not yet recovered");
  receiver.status = 500;
  for (let n = 0; n < 4; n++) await post({ n });
  await open(`/destinations/${destination.id}`);
  await expect(failed).toHaveText("4");
  await button(page, "Retry failed…").click();
  await button(dialog, "Retry 4 events").click();
  await expect(dialog).toContainText("Ended with failures");
  await page.keyboard.press("Escape");
  await page.reload();
  await expect(failed).toHaveText("4");

  Object.assign(receiver, { status: 200, calls: [] });
  const config = { rate_limit: 1, rate_limit_period: "hour" };
  await gateway.api("PATCH", `/destinations/${destination.id}`, { config });
  await button(page, "Retry failed…").click();
  await button(dialog, "Retry 4 events").click();
  await expect(dialog).toContainText(/1 delivered, 3 waiting.*Sending/);
  await button(dialog, "Cancel operation").click();
  await expect(dialog).toContainText("1 delivered, 0 waiting, 3 failed or withdrawn");
  expect(receiver.calls).toHaveLength(1);
  await page.keyboard.press("Escape");

  await expect(failed).toHaveText("3");
  await failed.click();
  await button(page, "Dismiss all…").click();
  await button(dialog, "Dismiss 3 failures").click();
  await expect(dialog).toContainText("3 of 3 dismissed");
  await page.keyboard.press("Escape");
  await expect(page.getByText("0 matching")).toBeVisible();
});

test("a search keeps its total from page to page, and its place after a trace", async ({
  page,
  open,
  route,
}) => {
  const { post } = await route();
  await Promise.all(Array.from({ length: 55 }, (_, n) => post({ type: "order.paid", n })));
  await open("/requests?q=order.pai");
  await expect(page.getByText("55 matching")).toBeVisible();
  await button(page, "Older").click();
  await expect(link(page, "order.paid")).toHaveCount(5);
  await expect(page.getByText("55 matching")).toBeVisible();
  const address = page.url();
  await link(page, "order.paid").first().click();
  await link(page, "← Requests").click();
  await expect(page).toHaveURL(address);
});
