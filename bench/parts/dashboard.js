import { existsSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { chromium } from "@playwright/test";
import { KEYS } from "../subjects/client.js";
import { findProgram } from "../support/machine.js";
import { median, sum, timeRuns } from "../support/statistics.js";
import { reach } from "../support/wait.js";

const RUNS = 3;
const UNFINISHED = '.loading, [aria-busy="true"]';

async function screensOf(gateway) {
  const [connection] = (await gateway.call("GET", "/v1/connections?dir=asc")).models;
  const [request] = (await gateway.call("GET", "/v1/requests?limit=1")).models;
  return {
    overview: "",
    events: "/events",
    requests: "/requests",
    "a request's trace": request && `/requests/${request.id}`,
    connections: "/connections",
    "a connection": `/connections/${connection.id}`,
    sources: "/sources",
    destinations: "/destinations",
    "a destination": `/destinations/${connection.destination_id}`,
    alerts: "/alerts",
  };
}

/**
 * Returns a function that loads a page afresh, and waits until it has a heading, no spinner and no
 * open call.
 */
function opener(page) {
  const open = new Set();
  page.on("request", (request) => open.add(request));
  for (const event of ["requestfinished", "requestfailed"])
    page.on(event, (request) => open.delete(request));
  const isUsable = (unfinished) =>
    Boolean(document.querySelector("main h1") && !document.querySelector(unfinished));
  return async (url) => {
    open.clear();
    await page.goto(url);
    await reach(
      `screens loaded (${page.url()})`,
      1,
      async () => (await page.evaluate(isUsable, UNFINISHED)) && open.size === 0,
      10,
    );
  };
}

async function firstLoadKilobytes(page, load) {
  const bodies = [];
  const keep = (response) =>
    new URL(response.url()).pathname.startsWith("/ui") && bodies.push(response.body());
  page.on("response", keep);
  await load();
  page.off("response", keep);
  return sum((await Promise.all(bodies)).map((body) => gzipSync(body).length)) / 1000;
}

export async function timeDashboard(gateway, note) {
  const executablePath =
    process.env.CHROMIUM ?? findProgram("chromium") ?? chromium.executablePath();
  if (!existsSync(executablePath)) {
    note("The dashboard was skipped. Install chromium, or set CHROMIUM to a browser's path.");
    return {};
  }
  // No name resolves, so the browser's own services stay off the network.
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await chromium.launch({ executablePath, args });
  try {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    const open = opener(page);
    const logIn = () => open(`${gateway.url}/ui#key=${KEYS.FASTHOOK_API_KEY}`);
    const figures = { "Dashboard: first load, KB gzipped": await firstLoadKilobytes(page, logIn) };
    for (const [label, path] of Object.entries(await screensOf(gateway))) {
      const times =
        path === undefined ? null : await timeRuns(RUNS, () => open(`${gateway.url}/ui${path}`));
      figures[`Dashboard: ${label}, ms`] = times ? median(times) : "none";
    }
    return figures;
  } finally {
    await browser.close();
  }
}
