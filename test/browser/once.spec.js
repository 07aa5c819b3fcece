import { button, expect, hold, link, loseNextAnswer, test, tile } from "./fixtures.js";

/** Makes `count` failed events, and leaves the receiver mended. */
async function fail({ post }, { gateway, receiver }, count) {
  receiver.status = 500;
  const ids = [];
  for (let n = 0; n < count; n++) ids.push(await post({ type: "order.paid", n }));
  await expect
    .poll(async () => (await gateway.api("GET", "/status")).totals.unresolved)
    .toBe(count);
  Object.assign(receiver, { status: 200, calls: [] });
  return ids;
}

const replays = async (gateway, subject) =>
  (await gateway.api("GET", `/${subject}?is_retry=true`)).total;

test("a retry is sent once, on a double click and from two tabs", async ({
  page,
  open,
  route,
  gateway,
  receiver,
}) => {
  const [first, second] = await fail(await route(), { gateway, receiver }, 2);
  await open(`/requests/${first}`);
  await button(page, "Retry").dblclick({ delay: 80 });
  await expect(page.getByText("Recovered")).toBeVisible();
  await expect(page.getByText("Failed", { exact: true })).toHaveCount(0);
  await expect(button(page, "Retry")).toHaveCount(0);

  await open(`/requests/${second}`);
  await button(page, "Retry").waitFor();
  const release = await hold(page, "**/trace");
  const other = await page.context().newPage();
  await other.goto(page.url());
  await button(other, "Retry").click();
  await expect(other.getByText("Recovered")).toBeVisible();
  await button(page, "Retry").click();
  await expect(page.getByText("Replay queued")).toBeVisible();
  release();
  await expect(page.getByText("Recovered")).toBeVisible();
  expect(await replays(gateway, "events")).toBe(2);
  expect(receiver.calls).toHaveLength(2);
});

test("pressing again after a lost answer repeats nothing", async ({
  page,
  open,
  route,
  gateway,
  receiver,
  refusals,
}) => {
  const shop = await route();
  const [id] = await fail(shop, { gateway, receiver }, 3);
  const dialog = page.getByRole("dialog");
  refusals.push(0);
  await open(`/destinations/${shop.destination.id}`);
  await button(page, "Retry failed…").click();
  await loseNextAnswer(page, "**/bulk_operations");
  await button(dialog, "Retry 3 events").click();
  await expect(dialog.getByText("this may have been done")).toBeVisible();
  await button(dialog, "Retry 3 events").click();
  await expect(dialog.getByText("3 of 3 replayed")).toBeVisible();
  expect((await gateway.api("GET", "/events/bulk_operations")).count).toBe(1);
  await page.keyboard.press("Escape");
  await expect(tile(page, "Failed, not yet recovered")).toHaveText("0");

  // Even if the dialog is closed in between.
  await open(`/requests/${id}`);
  await loseNextAnswer(page, "**/retry");
  await button(page, "Retry request…").click();
  await button(dialog, "Retry").click();
  await expect(dialog.getByText("this may have been done")).toBeVisible();
  await button(dialog, "Cancel").click();
  await button(page, "Retry request again…").click();
  await expect(dialog).toContainText("already retried");
  await button(dialog, "Retry again").click();
  await link(page, id).click();
  await expect(page.getByText("Its replays")).toBeVisible();
  expect(await replays(gateway, "requests")).toBe(1);
});
