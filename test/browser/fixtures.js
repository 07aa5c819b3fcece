// Each test gets a real `fasthook serve` on an empty folder. Run `npm run build` first.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import AxeBuilder from "@axe-core/playwright";
import { test as base, expect } from "@playwright/test";
import { startReceiver } from "../node/support/receiver.js";

const BIN = fileURLToPath(new URL("../../bin/fasthook.js", import.meta.url));
const INHERITED = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith("FASTHOOK_")),
);

async function serve(folder, args, variables) {
  const child = spawn(process.execPath, [BIN, "serve", "--port", "0", ...args], {
    cwd: folder,
    env: { ...INHERITED, ...variables, XDG_CONFIG_HOME: folder },
    stdio: ["ignore", "pipe", "pipe"],
  });
  // Its log is shown, but not its notice of each stop.
  child.stderr.on("data", (text) => child.killed || process.stderr.write(text));
  const closed = once(child, "close");
  const [link, url, key] = await new Promise((resolve, reject) => {
    let printed = "";
    child.stdout.on("data", (text) => {
      printed += text;
      const found = /(http\S+)\/ui#key=(\S+)\s/.exec(printed);
      if (found) resolve(found);
    });
    child.on("close", () =>
      reject(new Error(`serve ended before it printed its link: ${printed}`)),
    );
  });
  return { link: link.trim(), url, key, stop: () => child.kill() && closed };
}

export const test = base.extend({
  serveArgs: [[], { option: true }],
  variables: [{}, { option: true }],

  gateway: async ({ serveArgs, variables }, use) => {
    const folder = mkdtempSync(join(tmpdir(), "fasthook-"));
    const gateway = await serve(folder, serveArgs, variables);
    gateway.restart = async () => {
      await gateway.stop();
      Object.assign(gateway, await serve(folder, serveArgs, variables));
    };
    /** The answer's text, in which long integers are still whole. */
    gateway.text = async (method, path, body) => {
      const headers = { authorization: `Bearer ${gateway.key}` };
      const response = await fetch(`${gateway.url}/v1${path}`, {
        method,
        headers,
        body: body && JSON.stringify(body),
      });
      const text = await response.text();
      expect(response.ok, `${method} ${path}: ${text}`).toBe(true);
      return text;
    };
    gateway.api = async (...call) => JSON.parse(await gateway.text(...call));
    await use(gateway);
    await gateway.stop();
    rmSync(folder, { recursive: true, force: true });
  },

  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs here
  receiver: async ({}, use) => {
    const receiver = await startReceiver();
    await use(receiver);
    receiver.close();
  },

  /** Makes a source, connection and destination that lead to `receiver`. */
  route: async ({ gateway, receiver }, use) => {
    await use(async ({ rules, from = "shop", to = "billing", config } = {}) => {
      const source = await gateway.api("POST", "/sources", { name: from });
      const destination = await gateway.api("POST", "/destinations", {
        name: to,
        config: { url: receiver.url, ...config },
      });
      const connection = await gateway.api("POST", "/connections", {
        source_id: source.id,
        destination_id: destination.id,
        rules,
      });
      const post = async (body, headers) => {
        const response = await fetch(source.url, {
          method: "POST",
          headers,
          body: typeof body === "string" ? body : JSON.stringify(body),
        });
        expect(response.status).toBe(200);
        return (await response.json()).request_id;
      };
      return { source, destination, connection, post };
    });
  },

  /** Statuses that a test provokes, and that the browser therefore logs. Zero is no answer. */
  // biome-ignore lint/correctness/noEmptyPattern: as above
  refusals: ({}, use) => use([]),

  /** The page's questions about unsaved work, and the answer that they get. */
  // biome-ignore lint/correctness/noEmptyPattern: as above
  prompts: ({}, use) => use({ asked: 0, discard: false }),

  // Any console error, which includes a breach of the content security policy, fails the test.
  // So does a call to another host.
  page: async ({ page, gateway, refusals, prompts }, use) => {
    const faults = [];
    page.on(
      "console",
      (message) =>
        message.type() === "error" && faults.push(`${message.text()} ${message.location().url}`),
    );
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("dialog", (dialog) => {
      if (dialog.type() === "beforeunload" || dialog.message().includes("unsaved")) prompts.asked++;
      else faults.push(`a script opened a dialog: ${dialog.message()}`);
      return prompts.discard ? dialog.accept() : dialog.dismiss();
    });
    page.on(
      "request",
      (request) => request.url().includes(gateway.url) || faults.push(`called ${request.url()}`),
    );
    await use(page);
    const expected = refusals.map((status) => (status ? `status of ${status}` : "net::ERR_"));
    expect(faults.filter((fault) => !expected.some((text) => fault.includes(text)))).toEqual([]);
  },

  /** Opens a screen through the link that signs in. */
  open: ({ page, gateway }, use) =>
    use((path = "") => page.goto(`${gateway.url}/ui${path}#key=${gateway.key}`)),
});

export { expect };

export async function expectAccessible(page) {
  await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().analyze();
  const found = violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`),
  );
  expect(found, page.url()).toEqual([]);
}

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const link = (scope, name) => scope.getByRole("link", { name, exact: true });
export const field = (scope, name) => scope.getByLabel(name, { exact: true });
export const card = (page, title) =>
  page.locator("section", { has: page.getByRole("heading", { name: title, exact: true }) });
export const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());

export const tile = (page, name) => page.getByRole("link", { name }).locator(".figure");

/** The bodies of the changes that the page sends from now on. */
export function watchWrites(page) {
  const writes = [];
  page.on(
    "request",
    (request) => request.method() === "PATCH" && writes.push(request.postDataJSON()),
  );
  return writes;
}

/** The next change that matches takes effect, and its answer never arrives. */
export async function loseNextAnswer(page, pattern) {
  let lost = false;
  await page.route(pattern, async (route) => {
    const request = route.request();
    if (lost || request.method() === "GET" || request.postData()?.includes("dry_run"))
      return route.fallback();
    lost = true;
    await route.fetch();
    await route.abort();
  });
}

/** Holds matching calls until the returned function is called. */
export async function hold(page, pattern) {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  await page.route(pattern, (route) => released.then(() => route.fallback()));
  return release;
}

/** Selects all of an editor with the keyboard, and types over it. */
export async function replaceCode(editor, text) {
  await editor.press("ControlOrMeta+a");
  await editor.page().keyboard.insertText(text);
}
