import { exec } from "node:child_process";
import { promisify } from "node:util";
import {
  button,
  card,
  clipboard,
  expect,
  expectAccessible,
  field,
  link,
  replaceCode,
  test,
} from "./fixtures.js";

const MARKUP = '<img src=x onerror="alert(1)"><b id=injected>';
const LONG = "820982911946154509";

test("markup in a payload, header, name or reply shows as text", async ({
  page,
  open,
  route,
  receiver,
}) => {
  Object.assign(receiver, { status: 500, reply: `reply ${MARKUP}` });
  const { post, destination } = await route({ from: `s${MARKUP}`, to: `d${MARKUP}` });
  const id = await post({ type: MARKUP }, { "x-note": `header ${MARKUP}` });

  await open(`/requests/${id}`);
  await page.getByText(/^Headers/).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(MARKUP);
  await expect(page.getByText(`header ${MARKUP}`)).toBeVisible();
  await expect(field(page, "Reply to attempt 1")).toHaveText(`reply ${MARKUP}`);
  await expect(field(page, "Body")).toContainText("<b id=injected>");
  for (const path of [
    "",
    "/events",
    "/requests",
    "/connections",
    "/sources",
    `/destinations/${destination.id}`,
  ]) {
    await open(path);
    await expect(page.locator("main a", { hasText: MARKUP }).first()).toBeVisible();
    await expect(page.locator("#injected, main img")).toHaveCount(0);
  }
});

test("long integers keep their digits in views and through the editors", async ({
  page,
  open,
  route,
  gateway,
  receiver,
}) => {
  const { post, connection } = await route();
  await open(`/requests/${await post(`{"id":${LONG}}`)}`);
  await expect(field(page, "Body")).toContainText(`"id": ${LONG}`);

  await link(page, "Rules of shop-to-billing").click();
  await button(page, "Add Deduplicate").click();
  const dedup = card(page, "Deduplicate");
  await field(dedup, "Compare").selectOption("Only these fields");
  await field(dedup, "Fields").fill("body.id\nbody.absent");
  await button(dedup, "Try on the sample").click();
  await expect(dedup).toContainText("body.id Found");
  await expect(dedup).toContainText("body.absent Missing");

  await button(page, "Add Transform").click();
  await button(page, "New transformation").click();
  const dialog = page.getByRole("dialog");
  await field(dialog, "Name").fill("wrap");
  await replaceCode(
    field(dialog, "Code"),
    'addHandler("transform", (r) => ({ ...r, body: { order: r.body.id } }));',
  );
  await button(dialog, "Try on the sample").click();
  await expect(field(dialog, "Result")).toContainText(`"order": ${LONG}`);
  await expectAccessible(page);
  await button(dialog, "Save transformation").click();
  await expect(dialog).toHaveCount(0);

  await button(page, "Add Filter").click();
  const filter = card(page, "Filter");
  await replaceCode(field(filter, "Filter"), '{"body": ');
  await button(filter, "Try on the sample").click();
  await expect(filter).toContainText("not valid JSON");
  // As doubles, this id and the sample's are one number.
  await replaceCode(field(filter, "Filter"), '{"body": {"order": 820982911946154508}}');
  await button(filter, "Try on the sample").click();
  await expect(filter).toContainText("It does not match");
  await replaceCode(field(filter, "Filter"), `{"body": {"order": ${LONG}}}`);
  await button(filter, "Try on the sample").click();
  await expect(filter).toContainText("It matches");
  await expectAccessible(page);
  await button(page, "Save connection").click();

  await page.getByText("Deduplicate 1 h").waitFor();
  await link(page, "shop-to-billing").click();
  await expect(field(filter, "Filter")).toContainText(LONG);
  expect(await gateway.text("GET", `/connections/${connection.id}`)).toContain(`"order":${LONG}`);
  await post(`{"id":${LONG}}`);
  await expect.poll(() => receiver.calls[1]?.bytes.toString()).toBe(`{"order":${LONG}}`);
});

test("a 5 MB body is shown without putting it all on the page", async ({ page, open, route }) => {
  const { post } = await route();
  const items = Array.from({ length: 100_000 }, (_, n) => ({ n, text: "x".repeat(32) }));
  await open(`/requests/${await post({ items, last: "the end" })}`);
  const pageSize = () => page.evaluate(() => document.body.innerHTML.length);
  await expect(page.getByText("The first 20,000 of")).toBeVisible();
  expect(await pageSize()).toBeLessThan(200_000);

  await button(page, "Show all").click();
  await page.getByRole("textbox", { name: "Body" }).click({ position: { x: 20, y: 20 } });
  await page.keyboard.press("ControlOrMeta+End");
  await expect(page.getByText("the end")).toBeVisible();
  expect(await pageSize()).toBeLessThan(200_000);

  const download = page.waitForEvent("download");
  await button(page, "Download").click();
  const chunks = await (await (await download).createReadStream()).toArray();
  expect(Buffer.concat(chunks).length).toBe(JSON.stringify({ items, last: "the end" }).length);
});

test("a command copied as curl sends the same bytes again", async ({
  page,
  open,
  route,
  receiver,
}) => {
  const { post } = await route();
  const body = `{ "note": "it's $HOME, \`pwd\` and \\\\n", "price": 1.50, "id": ${LONG} }\n`;
  await open(`/requests/${await post(body, { "x-note": "it's $HOME", "x-empty": "" })}`);
  await button(page, "Copy as curl").click();
  await expect.poll(() => clipboard(page)).toContain("curl ");
  await promisify(exec)(await clipboard(page));
  await expect.poll(() => receiver.calls.length).toBe(2);
  expect(receiver.calls[1].bytes.toString()).toBe(body);
  expect(receiver.calls[1].headers["x-note"]).toBe("it's $HOME");
  expect(receiver.calls[1].headers["x-empty"]).toBe("");
});
