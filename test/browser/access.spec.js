import { button, expect, expectAccessible, field, link, test } from "./fixtures.js";

test("a key signs in by keyboard, stays out of scripts' reach, and signs out", async ({
  page,
  gateway,
  refusals,
}) => {
  refusals.push(401);
  await page.goto(gateway.url);
  await expect(field(page, "API key")).toBeFocused();
  await expectAccessible(page);
  await page.keyboard.type("wrong");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toBeVisible();
  await field(page, "API key").fill(gateway.key);
  await page.keyboard.press("Enter");
  await expect(page.getByRole("heading", { name: "Overview" })).toBeVisible();

  expect(await page.context().cookies()).toMatchObject([{ httpOnly: true, sameSite: "Strict" }]);
  expect(
    await page.evaluate(() => [document.cookie, localStorage.length, sessionStorage.length]),
  ).toEqual(["", 0, 0]);

  await link(page, "Sources").press("Enter");
  await expect(page.getByRole("main")).toBeFocused();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expect(field(page, "Name")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(button(page, "New source")).toBeFocused();
  await page.keyboard.press("Enter");
  await page.keyboard.type("shop");
  await page.keyboard.press("Enter");
  await expect(link(page, "shop")).toBeVisible();
  await expect(button(page, "New source")).toBeFocused();

  await button(page, "Sign out").press("Enter");
  await expect(field(page, "API key")).toBeVisible();
  expect(await page.context().cookies()).toEqual([]);
});

test("a dialog that was just dismissed opens again at once", async ({ page, open }) => {
  await open("/sources");
  await button(page, "New source").click();
  await expect(field(page, "Name")).toBeFocused();

  // Escape and Enter within one frame.
  await page.evaluate(async () => {
    document.querySelector("dialog").requestClose();
    await Promise.resolve();
    document.activeElement.click();
  });
  await expect(field(page, "Name")).toBeFocused();
});

test("a key made in the dashboard sees only the controls of its scopes", async ({
  page,
  open,
  route,
  gateway,
  refusals,
}) => {
  await route();
  await open("/settings");
  await button(page, "Reveal").click();
  await expect(
    page.getByText((await gateway.api("GET", "/project-secrets")).signing_secret),
  ).toBeVisible();
  await button(page, "New key").click();
  await field(page, "Name").fill("on-call");
  await field(page, "control:execute").check();
  await button(page, "Create key").click();
  const key = await page.getByText(/^fhp_[0-9a-f]{64}$/).textContent();

  await page.goto(`${gateway.url}/ui/connections#key=${key}`);
  await expect(button(page, "Pause shop-to-billing")).toBeVisible();
  await expect(page.getByRole("button", { name: /^(Edit|Disable)/ })).toHaveCount(0);
  await expect(link(page, "New connection")).toHaveCount(0);
  await expect(link(page, "Keys and members")).toHaveCount(0);
  await page.goto(`${gateway.url}/ui/settings`);
  await expect(page.getByText("This needs the admin key")).toBeVisible();

  refusals.push(401);
  const { data } = await gateway.api("GET", "/project-api-keys");
  await gateway.api("DELETE", `/project-api-keys/${data[0].id}`);
  await expect(field(page, "API key")).toBeVisible();
});
