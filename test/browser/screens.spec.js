import { expect, expectAccessible, test } from "./fixtures.js";

test.use({ serveArgs: ["--demo"] });

const LOOKS = {
  light: { colorScheme: "light", width: 1280 },
  dark: { colorScheme: "dark", width: 1280 },
  phone: { colorScheme: "light", width: 360 },
};

const count = async (gateway, query) => (await gateway.api("GET", `/events/count?${query}`)).count;

test("every screen of the demo is accessible and fits, in light, in dark and on a phone", async ({
  page,
  open,
  gateway,
}) => {
  test.slow();
  await expect.poll(() => count(gateway, "status=SUCCESSFUL")).toBeGreaterThan(5);
  const first = async (kind) => (await gateway.api("GET", `/${kind}?limit=1&dir=asc`)).models[0].id;
  const lists = [
    "search?value=orders/create",
    "events",
    "requests",
    "operations",
    "alerts",
    "connections",
    "sources",
    "destinations",
    "transformations",
    "settings",
    "audit",
  ];
  const paths = ["", ...lists.map((list) => `/${list}`)];
  for (const kind of ["events", "connections", "destinations"])
    paths.push(`/${kind}/${await first(kind)}`);

  for (const path of paths) {
    await open(path);
    await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
    for (const [look, { colorScheme, width }] of Object.entries(LOOKS)) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      await expectAccessible(page);
      await expect(page.getByRole("alert")).toHaveCount(0);
      expect(
        await page.evaluate(() => document.documentElement.scrollWidth),
        `${path} (${look})`,
      ).toBeLessThanOrEqual(width);
    }
  }
});

test("the demo starts a second time on the same routes, and goes on delivering", async ({
  gateway,
}) => {
  const routes = async () => (await gateway.api("GET", "/connections")).models.map(({ id }) => id);
  await expect.poll(() => count(gateway, "status=SUCCESSFUL")).toBeGreaterThan(0);
  const before = await routes();
  await gateway.restart();
  const from = new Date().toISOString();
  await expect.poll(() => count(gateway, `status=SUCCESSFUL&from=${from}`)).toBeGreaterThan(0);
  expect(await routes()).toEqual(before);
  expect((await gateway.api("GET", "/requests/bulk_operations")).count).toBe(1);
});
