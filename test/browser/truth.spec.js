import {
  button,
  card,
  expect,
  expectAccessible,
  field,
  hold,
  link,
  test,
  tile,
} from "./fixtures.js";

test("a slow or unreachable gateway never passes for a quiet one", async ({
  page,
  open,
  route,
  refusals,
}) => {
  const { post } = await route();
  await post({ type: "order.paid" });
  await open();
  await expect(tile(page, "Delivered")).toHaveText("1");
  await expect(card(page, "Destinations")).toContainText("Healthy");

  const release = await hold(page, "**/v1/metrics/**");
  await field(page, "Time range").selectOption("Last 30 days");
  await expect(tile(page, "Delivered")).toHaveText("–");
  await expect(card(page, "Events")).toContainText("Successful –");
  await expect(page.getByRole("alert")).toContainText("slow to answer");
  release();
  await expect(tile(page, "Delivered")).toHaveText("1");
  await expect(page.getByRole("alert")).toHaveCount(0);

  // Daily bars are the gateway's days, and the first one opens only what it counted.
  const plot = card(page, "Events").locator(".u-over");
  await plot.hover({ position: { x: 2, y: 40 } });
  await expect(card(page, "Events")).toContainText(/\w+ \d+ UTC/);
  await plot.click({ position: { x: 2, y: 40 } });
  const from = Date.parse(new URL(page.url()).searchParams.get("from"));
  expect(Math.abs(Date.now() - 30 * 86_400_000 - from)).toBeLessThan(120_000);
  await page.goBack();
  await expect(card(page, "Destinations")).toContainText("Healthy");

  refusals.push(0);
  await page.route("**/v1/**", (call) => call.abort());
  await expect(page.getByText(/not answering\. What you see is from/)).toBeVisible();
  await expect(card(page, "Destinations")).toContainText("Unknown");
  await expectAccessible(page);
  await page.unrouteAll();
  await expect(card(page, "Destinations")).toContainText("Healthy");
});

test("what was read goes with an erasure, and with the key that read it", async ({
  page,
  open,
  route,
  gateway,
  refusals,
}) => {
  const { post } = await route();
  const erased = await post({ type: "order.paid", email: "anna@example.com" });
  const kept = await post({ type: "order.paid", email: "bert@example.com" });
  refusals.push(404, 401);
  await open(`/requests/${erased}`);
  await expect(field(page, "Body")).toContainText("anna@");
  await button(page, "Erase…").click();
  await button(page, "Erase").click();
  await expect(page.getByText("1 matching")).toBeVisible();
  let release = await hold(page, "**/v1/requests/**");
  await page.goBack();
  await expect(page.getByRole("status", { name: "Loading" })).toBeVisible();
  await expect(page.getByText("anna@")).toHaveCount(0);
  release();
  await expect(page.getByRole("alert")).toContainText("no request");

  await open(`/requests/${kept}`);
  await expect(field(page, "Body")).toContainText("bert@");
  release = await hold(page, "**/v1/requests/**");
  const { data } = await gateway.api("POST", "/project-api-keys", {
    name: "second key",
    scopes: ["control:read"],
  });
  const other = await page.context().newPage();
  await other.goto(`${gateway.url}/ui#key=${data.api_key}`);
  await expect(page.getByText("second key")).toBeVisible();
  await expect(page.getByText("bert@")).toHaveCount(0);
  release();
  await expect(field(page, "Body")).toContainText("bert@");
  await expect(button(page, "Erase…")).toHaveCount(0);

  await button(other, "Sign out").click();
  await expect(field(page, "API key")).toBeVisible();
  release = await hold(page, "**/v1/requests/**");
  await field(page, "API key").fill(gateway.key);
  await page.keyboard.press("Enter");
  await link(page, "Overview").waitFor();
  await expect(page.getByText("bert@")).toHaveCount(0);
  release();
});

test("a failing receiver is called so, and a connection shows what waits on it", async ({
  page,
  open,
  route,
  receiver,
}) => {
  const { post } = await route();
  receiver.status = 500;
  await open();
  await button(page, "Send a test webhook").click();
  await expect(page.getByText("your destination did not take it: 500")).toBeVisible();
  await expect(card(page, "Destinations")).toContainText("Failing");
  await link(card(page, "Destinations"), "1").click();
  await expect(page.getByText("1 matching")).toBeVisible();

  await link(page, "Connections").click();
  await link(page, "shop-to-billing").click();
  await button(page, "Pause shop-to-billing").dblclick({ delay: 80 });
  await expect(page.getByText("Paused since")).toBeVisible();
  for (const n of [1, 2]) await post({ n });
  await expect(link(page, "Waiting: 2")).toBeVisible();
  await button(page, "Disable shop-to-billing").click();
  await expect(page.getByText("2 waiting events will fail.")).toBeVisible();
  await button(page, "Disable").click();
  await expect(page.getByText("Disabled since")).toBeVisible();
  await link(page.getByRole("main"), "Events").click();
  await expect(link(page, "ignored events")).toBeVisible();
});
