import {
  button,
  expect,
  expectAccessible,
  field,
  hold,
  link,
  loseNextAnswer,
  test,
  watchWrites,
} from "./fixtures.js";

test("a save sends only what changed, and never undoes another tab's change", async ({
  page,
  open,
  route,
  gateway,
  refusals,
}) => {
  const { source, connection } = await route();
  const dialog = page.getByRole("dialog");
  const writes = watchWrites(page);
  refusals.push(412, 0);
  await open("/sources");
  await button(page, "Edit shop").click();
  await field(dialog, "Name").fill("store");

  const other = await page.context().newPage();
  await other.goto(`${gateway.url}/ui/sources`);
  await button(other, "Edit shop").click();
  await field(other, "Provider").selectOption("GitHub");
  await field(other, "Secret").fill("set in another tab");
  await button(other, "Save source").click();
  await expect(other.getByText("Verifies")).toBeVisible();
  await other.close();

  await button(dialog, "Save source").click();
  await expect(dialog.getByRole("alert")).toContainText(/Nothing was saved.*GITHUB/);
  await expect(field(dialog, "Name")).toHaveValue("store");
  await expect(field(dialog, "Provider")).toHaveValue("GITHUB");
  await expectAccessible(page);
  // Its own save, repeated after a lost answer, is no conflict.
  await loseNextAnswer(page, "**/v1/sources/*");
  await button(dialog, "Save source").click();
  await expect(dialog.getByText("this may have been done")).toBeVisible();
  await button(dialog, "Save source").click();
  await expect(dialog).toHaveCount(0);
  expect(writes.splice(0)).toEqual(Array(3).fill({ name: "store" }));
  expect(await gateway.api("GET", `/sources/${source.id}`)).toMatchObject({
    name: "store",
    config: { auth_type: "PROVIDER_SIGNATURE", auth: { secret: "[redacted]" } },
  });

  // The list was read before these rules were set.
  await link(page, "Connections").click();
  const rules = [
    { type: "retry", count: 2 },
    { type: "filter", body: { gone: null } },
  ];
  await gateway.api("PATCH", `/connections/${connection.id}`, { rules });
  await link(page, "shop-to-billing").click();
  await expect(field(page, "Retries")).toHaveValue("2");
  await button(page, "Save connection").click();
  await link(page, "shop-to-billing").click();
  expect(writes).toEqual([]);

  // A pause makes a new version, and is no conflict either.
  await field(page, "Description").fill("Invoices");
  await button(page, "Pause shop-to-billing").click();
  await expect(page.getByText("Paused since")).toBeVisible();
  await button(page, "Save connection").click();
  await expect(page.getByRole("heading", { name: "Connections" })).toBeVisible();
  expect(await gateway.api("GET", `/connections/${connection.id}`)).toMatchObject({
    description: "Invoices",
    rules,
  });
});

test("errors stand at their field, in the form's words and units", async ({
  page,
  open,
  route,
  gateway,
  refusals,
}) => {
  const { destination } = await route({
    config: { auth_type: "BEARER_TOKEN", auth: { token: "t0ken" } },
  });
  await gateway.api("POST", "/destinations", { name: "taken", type: "MOCK_API" });
  const dialog = page.getByRole("dialog");
  const save = () => button(dialog, "Save destination").click();
  const expectError = async (name, text) => {
    await expect(field(dialog, name)).toHaveAccessibleDescription(text);
    await expect(field(dialog, name)).toBeFocused();
  };
  refusals.push(400, 409);
  await open(`/destinations/${destination.id}`);
  await button(page, "Edit billing").click();
  await dialog.getByText("More settings").click();
  await field(dialog, "Timeout").fill("soon");
  await dialog.getByText("More settings").click();
  await save();
  await expectError("Timeout", "Timeout must be a number.");
  await field(dialog, "Timeout").fill("600");
  await dialog.getByText("More settings").click();
  await save();
  await expectError("Timeout", "Timeout must be at most 1 min 30 s.");
  await expectAccessible(page);

  await field(dialog, "Timeout").fill("5");
  await field(dialog, "URL").fill("http://127.0.0.1:9/elsewhere");
  await save();
  await expectError("Token", /must be entered again/);
  await field(dialog, "Token").fill("again");
  await field(dialog, "Name").fill("taken");
  await save();
  await expectError("Name", "Name is taken. Choose another.");
  await field(dialog, "Name").fill("billing");
  const writes = watchWrites(page);
  await save();
  await expect(dialog).toHaveCount(0);
  expect(writes).toEqual([
    { config: { url: "http://127.0.0.1:9/elsewhere", timeout: 5000, auth: { token: "again" } } },
  ]);

  await link(page, "Sources").click();
  await button(page, "Edit shop").click();
  await dialog.getByText("More settings").click();
  await field(dialog, "Answer with a reply of my own").check();
  await field(dialog, "Reply body").fill("ok");
  await button(dialog, "Save source").click();
  await expectError("Reply body", /JSON/);
  await field(dialog, "Answer with a reply of my own").uncheck();
  await field(dialog, "Verification").selectOption("API key");
  await field(dialog, "Header").fill("x-key");
  await field(dialog, "Key").fill("first");
  await button(dialog, "Save source").click();

  await button(page, "Rotate the secret of shop").click();
  await field(dialog, "New secret").fill("second");
  await field(dialog, "Accept the old one for").fill("31");
  await button(dialog, "Rotate").click();
  await expectError("Accept the old one for", /at most 30 d\./);
  await field(dialog, "Accept the old one for").fill("2");
  await button(dialog, "Rotate").click();
  await expect(page.getByText("Old secret until")).toBeVisible();
});

test("unsaved work is guarded against Escape, links, Back and reloading", async ({
  page,
  open,
  route,
  prompts,
}) => {
  await route();
  await open("/connections");
  await button(page, "Edit shop").click();
  await field(page, "Name").fill("draft");
  for (const asked of [1, 2, 3]) {
    await page.keyboard.press("Escape");
    await expect.poll(() => prompts.asked).toBe(asked);
    await expect(field(page, "Name")).toBeVisible();
  }
  await field(page, "Name").fill("shop");
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toHaveCount(0);

  prompts.asked = 0;
  await link(page, "shop-to-billing").click();
  await button(page, "Add Delay").click();
  await link(page, "Sources").click();
  await page.evaluate(() => history.back());
  await expect.poll(() => prompts.asked).toBe(2);
  await page.evaluate(() => location.reload());
  await expect.poll(() => prompts.asked).toBe(3);
  await expect(page).toHaveURL(/connections\/web_/);
  await expect(field(page, "Delay from receipt")).toHaveValue("1");

  prompts.discard = true;
  await page.evaluate(() => history.back());
  await expect(page.getByRole("heading", { name: "Connections" })).toBeVisible();
});

test("an outcome is seen even if its dialog was closed on a slow gateway", async ({
  page,
  open,
  route,
  gateway,
  refusals,
}) => {
  await route();
  await open("/settings");
  await button(page, "New key").click();
  await field(page, "Name").fill("on-call");
  let release = await hold(page, "**/v1/project-api-keys");
  await button(page, "Create key").dblclick();
  await page.keyboard.press("Enter");
  await page.keyboard.press("Escape");
  await link(page, "Sources").click();
  release();
  await expect(page.getByText(/^fhp_[0-9a-f]{64}$/)).toBeVisible();
  expect((await gateway.api("GET", "/project-api-keys")).data).toHaveLength(1);
  await page.keyboard.press("Escape");

  refusals.push(409);
  await button(page, "New source").click();
  await field(page, "Name").fill("shop");
  release = await hold(page, "**/v1/sources");
  await button(page, "Save source").click();
  await button(page, "Go on in the background").click();
  release();
  await expect(page.getByText(/^Save source: /)).toBeVisible();

  // The message stays, and covers no form's buttons.
  await link(page, "Connections").click();
  await link(page, "shop-to-billing").click();
  await button(page, "Add Retry").click();
  await button(page, "Save connection").click();
  await expect(page.getByText("Connection saved")).toBeVisible();
  await expect(page.getByText(/^Save source: /)).toBeVisible();
});

test("thresholds outlive a deleted source, and Notion's token is shown", async ({
  page,
  open,
  gateway,
}) => {
  const gone = await gateway.api("POST", "/sources", { name: "gone" });
  const notion = await gateway.api("POST", "/sources", { name: "wiki", type: "NOTION" });
  await open("/alerts");
  await button(page, "Thresholds…").waitFor();
  await gateway.api("PATCH", "/alerts/settings", {
    failed_events: 9,
    silent_sources: { [gone.id]: 60_000 },
  });
  await gateway.api("DELETE", `/sources/${gone.id}`);
  await button(page, "Thresholds…").click();
  await field(page, "wiki has been silent").check();
  await button(page, "Save thresholds").click();
  await expect(page.getByText("Thresholds saved")).toBeVisible();
  const saved = await gateway.api("GET", "/alerts/settings");
  expect([saved.failed_events, saved.silent_sources]).toEqual([9, { [notion.id]: 3_600_000 }]);

  await link(page, "Sources").click();
  await button(page, "Edit wiki").click();
  await fetch(notion.url, { method: "POST", body: '{"verification_token":"secret_abc123"}' });
  await expect(page.getByText("secret_abc123")).toBeVisible();
});
