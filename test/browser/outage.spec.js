import { button, card, expect, expectAccessible, field, link, test } from "./fixtures.js";

test("an outage is seen, paused, fixed, unpaused and retried in bulk", async ({
  page,
  open,
  route,
  receiver,
}) => {
  const { post } = await route({ rules: [{ type: "retry", count: 1, interval: 100 }] });
  await post({ type: "order.paid", n: 0 });
  await expect.poll(() => receiver.calls.length).toBe(1);
  Object.assign(receiver, { status: 503, reply: "database is down" });
  for (let n = 1; n <= 12; n++) await post({ type: "order.paid", n });

  await open();
  await link(page, "Investigate Delivery failed · billing").waitFor();
  await expectAccessible(page);
  await link(page, "Investigate Delivery failed · billing").click();
  const failed = page.getByRole("link", { name: "Failed, not yet recovered" }).locator(".figure");
  const backlog = page.getByRole("link", { name: "Backlog" }).locator(".figure");
  await expect(failed).toHaveText("12");
  await expect(card(page, "Connections")).toContainText("Failing");
  await expect(card(page, "Latest attempts")).toContainText("database is down");
  await expectAccessible(page);

  await button(page, "Pause billing").click();
  await button(page, "Pause").click();
  await expect(card(page, "Connections")).toContainText("Paused");
  for (let n = 13; n <= 15; n++) await post({ type: "order.paid", n });
  await expect(backlog).toHaveText("3");
  await backlog.click();
  await link(page, "order.paid").first().click();
  await expect(page.getByText("The destination is paused.")).toBeVisible();
  await link(page, "billing").click();

  Object.assign(receiver, { status: 200, reply: "ok", calls: [] });
  await button(page, "Edit billing").click();
  await field(page, "Max delivery rate").check();
  await field(page, "Deliveries").fill("5");
  await button(page, "Save destination").click();
  await expect(page.getByText("At most 5 per second")).toBeVisible();
  await button(page, "Unpause billing").click();
  await expect.poll(() => receiver.calls.length).toBe(3);

  await failed.click();
  await expect(page.getByText("12 matching")).toBeVisible();
  await button(page, "Retry all…").click();
  await button(page, "Retry 12 events").waitFor();
  await expectAccessible(page);
  expect(receiver.calls).toHaveLength(3);
  await button(page, "Retry 12 events").click();
  await expect(page.getByText("12 of 12 replayed")).toBeVisible();
  await expectAccessible(page);
  await link(page, "See the replays").click();
  await expect(page.getByRole("cell", { name: "Successful" })).toHaveCount(12);
  const delivered = receiver.calls.map(({ bytes }) => JSON.parse(bytes).n).sort((a, b) => a - b);
  expect(delivered).toEqual(Array.from({ length: 15 }, (_, index) => index + 1));

  await link(page, "Overview").click();
  await expect(failed).toHaveText("0");
});

test("a trace says why an event waits or was ignored, and cancels and retries it", async ({
  page,
  open,
  route,
  receiver,
}) => {
  const rules = [
    { type: "deduplicate", window: 600_000 },
    { type: "retry", count: 1, interval: 3_600_000 },
  ];
  const { post } = await route({ rules });
  receiver.status = 500;
  await post({ id: 1 });
  await open(`/requests/${await post({ id: 1 })}`);
  await expect(page.getByText("same key arrived within the deduplication window")).toBeVisible();
  await link(page, "The first event").click();
  await expect(page.getByText("Attempt 1 failed. The next is due in")).toBeVisible();

  await button(page, "Cancel").click();
  await expect(page.getByText("Cancelled before it was delivered.")).toBeVisible();
  receiver.status = 200;
  await button(page, "Retry").click();
  await expect(page.getByText("Delivered after 1 attempt.")).toBeVisible();

  await button(page, "Retry request…").click();
  await button(page.getByRole("dialog"), "Retry").click();
  await expect(page.getByText("Replay of")).toBeVisible();
  await expect.poll(() => receiver.calls.length).toBe(3);
});

test("dragging over a chart opens those events, and filters live in the URL", async ({
  page,
  open,
  route,
}) => {
  const { post } = await route();
  await post({ type: "order.paid", note: "needle" });
  await post({ type: "order.refunded" });
  await open();
  const chart = card(page, "Events");
  await expect(chart.getByRole("link", { name: "Successful 2" })).toBeVisible();
  const { x, y, width } = await chart.locator(".u-over").boundingBox();
  await page.mouse.move(x + width / 2, y + 40);
  await page.mouse.down();
  await page.mouse.move(x + width - 1, y + 40, { steps: 5 });
  await page.mouse.up();
  await expect(page).toHaveURL(/\/ui\/events\?from=.*&to=/);
  await expect(page.getByText("2 matching")).toBeVisible();

  await field(page, "Search").fill("NEEDLE");
  await page.keyboard.press("Enter");
  await expect(page.getByText("1 matching")).toBeVisible();
  await page.reload();
  await expect(field(page, "Search")).toHaveValue("NEEDLE");
  await expect(page.getByRole("link", { name: /^order\./ })).toHaveText(["order.paid"]);

  await button(page, "Clear").click();
  await post({ type: "order.shipped" });
  await expect(link(page, "order.shipped")).toBeVisible();
});
