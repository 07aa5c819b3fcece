import { button, card, expect, expectAccessible, field, link, test } from "./fixtures.js";

test.use({ serveArgs: ["--bind", "queue:ORDERS=orders"] });

test("a destination gets batches, becomes another kind, and shows who floods it", async ({
  page,
  open,
  route,
  gateway,
  refusals,
}) => {
  const { post, destination } = await route();
  const path = `/destinations/${destination.id}`;
  const dialog = page.getByRole("dialog");
  const save = async () => {
    await button(dialog, "Save destination").click();
    await expect(dialog).toHaveCount(0);
    return (await gateway.api("GET", path)).config;
  };
  refusals.push(400);
  await open(path);
  await button(page, "Edit billing").click();
  await field(dialog, "Batches").check();
  await field(dialog, "Most events").fill("20");
  await field(dialog, "Authentication").selectOption("Bearer token");
  await field(dialog, "Token").fill("t0ken");
  await dialog.getByText("More settings").click();
  await field(dialog, "Fail events that wait over").fill("2");
  await field(dialog, "Fail events that wait over unit").selectOption("h");
  await button(dialog, "Add to Fixed headers").click();
  await field(dialog, "Fixed headers 1 name").fill("X.Team");
  await field(dialog, "Fixed headers 1 value").fill("billing");
  await expectAccessible(page);
  expect(await save()).toMatchObject({
    batch: { max_events: 20, max_wait: 1000 },
    headers: { "X.Team": "billing" },
    max_age: 7_200_000,
  });

  await button(page, "Edit billing").click();
  await field(dialog, "Authentication").selectOption("HMAC signature");
  await field(dialog, "Header").fill("x-signature");
  await field(dialog, "Secret").fill("s3cret");
  expect((await save()).auth).toMatchObject({ secret: "[redacted]", encoding: "base64" });

  await button(page, "Edit billing").click();
  await field(dialog, "Type").selectOption("Cloudflare Queue");
  await field(dialog, "Binding").fill("MISSING");
  await button(dialog, "Save destination").click();
  await expect(field(dialog, "Binding")).toHaveAccessibleDescription(/no binding named MISSING/);
  await field(dialog, "Binding").fill("ORDERS");
  expect(await save()).toMatchObject({ binding: "ORDERS", url: null, headers: null });

  await button(page, "Edit billing").click();
  await field(dialog, "Type").selectOption("Pull");
  expect(await save()).toMatchObject({
    url: null,
    batch: null,
    auth_type: null,
    max_age: 7_200_000,
  });

  await link(page, "shop-to-billing").click();
  await button(page, "Add Fair").click();
  await field(page, "Key fields").fill("body.tenant");
  await field(page, "Open at once for one key").fill("2");
  await button(page, "Save connection").click();
  await link(page, "billing").click();
  for (const tenant of ["acme", "acme", "other"]) await post({ tenant });
  const rows = card(page, "Longest queues by key").locator("tbody tr");
  await expect(rows).toHaveText([/acme.*2$/, /other.*1$/]);
});
