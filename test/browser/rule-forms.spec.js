import {
  button,
  card,
  expect,
  expectAccessible,
  field,
  link,
  replaceCode,
  test,
  watchWrites,
} from "./fixtures.js";

const script = (body) => `addHandler("transform", (r, c) => { ${body}; return r; });`;
const tryIt = (scope) => button(scope, "Try on the sample").click();

test("a rule that would be misread is refused at its field", async ({
  page,
  open,
  gateway,
  refusals,
}) => {
  await gateway.api("POST", "/sources", { name: "shop" });
  await gateway.api("POST", "/sources", { name: "payments", type: "STRIPE" });
  await gateway.api("POST", "/destinations", { name: "app", type: "MOCK_API" });
  const save = () => button(page, "Save connection").click();
  const dialog = page.getByRole("dialog");
  refusals.push(400);
  await open("/connections/new");
  await field(page, "Source").selectOption("payments");
  await expect(field(page, "Fields")).toHaveValue("body.id");
  await field(page, "Source").selectOption("shop");
  await expect(card(page, "Deduplicate")).toHaveCount(0);

  await button(page, "Add Deduplicate").click();
  await field(page, "Compare").selectOption("Only these fields");
  await save();
  await expect(page.getByRole("alert")).toHaveText("Fields is required.");
  await field(page, "Fields").fill("body.id,body.type");
  await expect(page.getByRole("alert")).toContainText("on a line of its own");
  await field(page, "Fields").fill("body.id\nbody.type");
  await field(page, "Source").selectOption("payments");
  await field(page, "Source").selectOption("shop");
  await field(page, "Window").fill("5");
  await save();
  await expect(field(page, "Window")).toHaveAccessibleDescription(/^Window must be at most 1 h/);
  await field(page, "Window").fill("1");

  await button(page, "Add Filter").click();
  await replaceCode(field(page, "Filter"), '{"type": "order.paid", "body": {"live": true}}');
  await save();
  await expect(page.getByRole("alert")).toContainText('write {"body": {"type": …}}');
  await replaceCode(field(page, "Filter"), '{"body": {"live": {"$nope": 1}}}');
  await save();
  await expect(card(page, "Filter").getByRole("alert")).toContainText("$nope");
  await replaceCode(field(page, "Filter"), '{"body": {"live": true}}');

  await button(page, "Add Transform").click();
  await button(page, "New transformation").click();
  await field(dialog, "Name").fill("sign");
  await replaceCode(field(dialog, "Code"), "const unused = 1;");
  await button(dialog, "Add to Environment").click();
  await field(dialog, "Environment 1 name").fill("A = b");
  await button(dialog, "Save transformation").click();
  await expect(dialog.getByRole("alert")).toContainText("The value goes in the box beside it");
  await field(dialog, "Environment 1 name").fill("PEM");
  await field(dialog, "Environment 1 value").fill("one\ntwo");
  await button(dialog, "Save transformation").click();
  await expect(dialog.getByRole("alert")).toContainText("addHandler");
  await replaceCode(
    field(dialog, "Code"),
    script('console.log(c.env.PEM.split("\\n").length, "lines")'),
  );
  await button(dialog, "Save transformation").click();
  await expect(dialog).toHaveCount(0);

  await tryIt(card(page, "Transform"));
  await expect(card(page, "Transform")).toContainText("A filter above ignores it");
  await button(page, "Move Transform up").click();
  await tryIt(card(page, "Transform"));
  await expect(field(page, "Console")).toHaveText("log: 2 lines");
  await save();
  await link(page, "shop-to-app").waitFor();
  expect((await gateway.api("GET", "/connections")).models[0].rules).toEqual([
    { type: "deduplicate", window: 3_600_000, include_fields: ["body.id", "body.type"] },
    { type: "transform", transformation_id: expect.stringMatching(/^trs_/) },
    { type: "filter", body: { live: true } },
    { type: "retry", strategy: "exponential", interval: 8000, count: 15 },
  ]);
});

test("a trial shows every script's console, keeps the stored env and follows the source", async ({
  page,
  open,
  route,
  gateway,
  refusals,
}) => {
  const create = (name, body, env) =>
    gateway.api("POST", "/transformations", { name, code: script(body), env });
  await create("first", "console.log(c.env.A, c.env.B)", { A: "stored", B: "old" });
  await create("second", 'console.log("about to fail"); throw new Error("boom")');
  const transform = (transformation_id) => ({ type: "transform", transformation_id });
  const { post, connection } = await route({
    rules: [transform("first"), transform("second")],
  });
  const dialog = page.getByRole("dialog");
  refusals.push(400);
  await open(`/connections/${connection.id}`);
  await expect(card(page, "Sample")).toContainText("A stand-in");
  await post({ n: "earlier" }, { authorization: "hidden" });
  await expect(field(page, "Sample")).toContainText("earlier");
  await post({ n: "later" }, { authorization: "hidden" });
  await button(page, "Use the newest").click();
  await expect(field(page, "Sample")).toContainText("later");

  const second = card(page, "Transform").last();
  await tryIt(second);
  await expect(second).toContainText("boom");
  await expect(field(second, "Console")).toHaveText("log: stored old\nlog: about to fail");

  await button(page, "Edit first").click();
  await field(dialog, "Environment 2 value").fill("new");
  await tryIt(dialog);
  await expect(field(dialog, "Console")).toHaveText("log: stored new");
  await replaceCode(field(dialog, "Code"), script("console.log(c.env.B)"));
  await tryIt(dialog);
  await expect(dialog).toContainText("It ran without A");
  await button(dialog, "Save transformation").click();
  await expect(dialog).toHaveCount(0);

  await button(second, "Remove Transform").click();
  await button(page, "Add Filter").click();
  await replaceCode(field(page, "Filter"), '{"headers": {"Authorization": "hidden"}}');
  await tryIt(card(page, "Filter"));
  await expect(card(page, "Filter")).toContainText("the sample hides authorization");
});

test("rules that the page does not know are kept, and a read-only key only reads", async ({
  page,
  open,
  route,
  gateway,
  refusals,
}) => {
  await gateway.api("POST", "/transformations", {
    name: "wrap",
    code: script("const readable = 1"),
  });
  const rules = [
    { type: "transform", transformation_id: "wrap" },
    { type: "delay", delay: 1000 },
  ];
  const { connection } = await route({ rules });
  // As a newer gateway would answer a tab that was opened before a deploy.
  const newer = [
    { type: "delay", delay: 1000, jitter: 5 },
    { type: "sample", share: null },
  ];
  await page.route(`**/v1/connections/${connection.id}`, (call) =>
    call.request().method() === "GET"
      ? call.fulfill({ json: { ...connection, rules: newer } })
      : call.fallback(),
  );
  const writes = watchWrites(page);
  refusals.push(400);
  await open(`/connections/${connection.id}`);
  await expect(page.getByText("This page cannot edit this rule")).toBeVisible();
  await expect(page.getByText("It also has jitter")).toBeVisible();
  await field(page, "Delay from receipt").fill("2");
  await button(page, "Save connection").click();
  await expect.poll(() => writes).toEqual([{ rules: [{ ...newer[0], delay: 2000 }, newer[1]] }]);
  await field(page, "Delay from receipt").fill("1");
  await page.unrouteAll();

  const { data } = await gateway.api("POST", "/project-api-keys", {
    name: "reader",
    scopes: ["control:read"],
  });
  await page.goto(`${gateway.url}/ui/connections/${connection.id}#key=${data.api_key}`);
  await expect(field(page, "Delay from receipt")).toBeDisabled();
  await expect(page.getByRole("button", { name: /^(Add|Remove|Move|Save|New)/ })).toHaveCount(0);
  await button(page, "View wrap").click();
  await expect(field(page, "Code")).toContainText("const readable");
  await expectAccessible(page);
});
