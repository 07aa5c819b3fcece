import { button, expect, expectAccessible, field, link, test } from "./fixtures.js";

test("a connection is disabled, enabled and deleted, and a refusal says why", async ({
  page,
  open,
  route,
  gateway,
  refusals,
}) => {
  await route();
  const dialog = page.getByRole("dialog");
  await open("/connections");
  await button(page, "Disable shop-to-billing").click();
  await button(dialog, "Disable").click();
  await expect(page.getByRole("list", { name: "Connections of shop" })).toContainText("Disabled");
  await button(page, "Enable shop-to-billing").click();
  await expect(page.getByRole("list", { name: "Connections of shop" })).toContainText("Healthy");

  refusals.push(409);
  await link(page, "Sources").click();
  await button(page, "Delete shop").click();
  await button(dialog, "Delete").click();
  await expect(dialog.getByRole("alert")).toContainText('tick "Even if it is in use"');
  await field(dialog, "Even if it is in use").check();
  await button(dialog, "Delete").click();
  await expect(page.getByText("No sources")).toBeVisible();
  expect((await gateway.api("GET", "/connections")).count).toBe(0);
});

test("held events are cancelled in bulk, and a request is erased", async ({
  page,
  open,
  route,
  gateway,
}) => {
  const { post, connection } = await route();
  await gateway.api("POST", `/connections/${connection.id}/pause`);
  for (const n of [1, 2, 3]) await post({ type: "order.paid", n });
  await open("/events");
  await field(page, "Status").selectOption("Hold");
  await expect(page.getByText("3 matching")).toBeVisible();
  await button(page, "Cancel all…").click();
  await button(page, "Cancel 3 events").click();
  await expect(page.getByText("3 of 3 cancelled")).toBeVisible();
  await page.keyboard.press("Escape");
  await link(page, "Bulk operations").click();
  await expect(page.getByText("3 of 3 cancelled")).toBeVisible();

  await link(page, "Requests").click();
  await link(page, "order.paid").first().click();
  await button(page, "Erase…").click();
  await button(page, "Erase").click();
  await expect(page.getByText("2 matching")).toBeVisible();
});

test("alert thresholds are saved, and alerts are sent to a destination", async ({
  page,
  open,
  route,
  gateway,
}) => {
  const { source } = await route();
  await open("/alerts");
  await button(page, "Thresholds…").click();
  await field(page, "Failed events of a destination").fill("7");
  await field(page, "Rejected requests of a source").fill("");
  await field(page, "shop has been silent").check();
  await expectAccessible(page);
  await button(page, "Save thresholds").click();
  await expect(page.getByText("Thresholds saved")).toBeVisible();
  expect(await gateway.api("GET", "/alerts/settings")).toMatchObject({
    failed_events: 7,
    rejected_requests: null,
    silent_sources: { [source.id]: 3_600_000 },
  });

  await link(page, "Send alerts to a destination").click();
  await button(page, "Save connection").click();
  await expect(link(page, "fasthook-alerts-to-billing")).toBeVisible();
});
