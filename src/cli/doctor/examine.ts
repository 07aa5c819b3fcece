// Checks an instance as a sender and an operator meet it. The webhooks go to a source of their own
// and a mock destination, so no receiver sees them.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { version } from "../../../package.json";
import type { Client as ApiClient, Reply } from "../../client/client";
import { ASSUMED_LATENCY_MS } from "../../model/cloudflare-assumptions";
import type { Latencies, Listener } from "../../model/schemas/listeners";
import { counted } from "../terminal/output";
import { type Check, type Findings, type Latency, median } from "./findings";

type Client = ApiClient<Reply>;

const LEASE_MS = 180_000;
const PATIENCE_MS = 30_000;
const POLL_MS = 200;
/** Too large for a row, so it goes through R2. */
const LARGE_BODY_BYTES = 1_000_000;
const SIZES = { full: { webhooks: 10, samples: 9 }, short: { webhooks: 3, samples: 3 } };

/** Something to know about, which stops no webhook. */
class Warning extends Error {}

async function post(url: string, body: string): Promise<{ id: string; ms: number }> {
  const startedAt = performance.now();
  const signal = AbortSignal.timeout(PATIENCE_MS);
  // Like a provider, this sends no key and no service token.
  const response = await fetch(url, { method: "POST", body, redirect: "manual", signal });
  const id = /"request_id":"(\w+)"/.exec(await response.text())?.[1];
  if (id && response.ok) return { id, ms: Math.round(performance.now() - startedAt) };
  const advice = "Is Cloudflare Access, a challenge or Bot Fight Mode in front of /in/?";
  const isStopped = [302, 401, 403].includes(response.status);
  throw new Error(`The source answered ${response.status}. ${isStopped ? advice : ""}`);
}

/** Milliseconds from receipt to delivery, by the instance's own clock. */
async function deliveryTimes(client: Client, route: Listener, count: number): Promise<number[]> {
  const query = { connection_id: route.connection_id };
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(POLL_MS)) {
    const { models } = await client.GET("/events", { query });
    const failed = models.find(({ status }) => status === "FAILED");
    if (failed)
      throw new Error(`${failed.id} failed: ${failed.failure_message ?? failed.error_code}`);
    const times = models.flatMap(({ created_at, successful_at }) =>
      successful_at ? Date.parse(successful_at) - Date.parse(created_at) : [],
    );
    if (times.length > count) throw new Error(`${count} webhooks made ${times.length} events.`);
    if (times.length === count) return times;
    if (Date.now() > deadline)
      throw new Error(
        `Only ${times.length} of ${count} were delivered in ${PATIENCE_MS / 1000} s.`,
      );
  }
}

async function checkLargeBody(client: Client, url: string): Promise<string> {
  const body = randomBytes(LARGE_BODY_BYTES / 2).toString("hex");
  const { id, ms } = await post(url, body);
  const stored = await client.send("GET", "/requests/{id}/raw_body", { params: { id } });
  if ((await stored.text()) !== body) throw new Error(`The stored body of ${id} differs.`);
  return `1 MB acknowledged in ${ms} ms, and read back unchanged`;
}

async function checkSandbox(client: Client): Promise<string> {
  const code = 'addHandler("transform", (request) => ({ body: request.body.n + 1 }));';
  const body = { code, request: { body: { n: 1 } } };
  const { request } = await client.POST("/transformations/run", { body });
  if (`${request.body}` !== "2") throw new Error("A script gave a wrong result.");
  return "a script ran";
}

async function checkVersion(client: Client): Promise<string> {
  const live = (await client.GET("/health")).version;
  if (live !== version) throw new Warning(`it runs ${live}, and this command is ${version}`);
  return `version ${live}`;
}

async function checkAlerts(client: Client): Promise<string> {
  const { models } = await client.GET("/alerts", { query: { status: "open" } });
  if (models[0]) throw new Warning(`${models.length} open, the latest: ${models[0].message}`);
  return "none is open";
}

const summarize = (measured: Latencies): Latency[] =>
  (Object.entries(measured) as [keyof Latencies, number[]][]).map(([name, times]) => ({
    name,
    samples: times.length,
    median_ms: median(times),
    slowest_ms: times.length > 0 ? Math.max(...times) : null,
    assumed_ms: ASSUMED_LATENCY_MS[name],
  }));

/** Throws only if the route cannot be made. A part that fails is a finding. */
export async function examine(client: Client, form: keyof typeof SIZES): Promise<Findings> {
  const { webhooks, samples } = SIZES[form];
  const checks: Check[] = [];
  let latencies: Latency[] = [];
  async function check(name: string, work: () => Promise<string>): Promise<boolean> {
    const found = await work().then(
      (detail): Check => ({ name, status: "ok", detail }),
      (error): Check => {
        const status = error instanceof Warning ? "warning" : "failed";
        return { name, status, detail: `${error.cause?.message ?? error.message}`.trim() };
      },
    );
    checks.push(found);
    return found.status !== "failed";
  }

  await check("Worker", () => checkVersion(client));
  const route = await client.POST("/probes", { body: { lease: LEASE_MS } });
  const params = { id: route.id };
  try {
    const url = `${(await client.GET("/sources/{id}", { params: { id: route.source_id } })).url}`;
    const isReceiving = await check("Receiving", async () => {
      const times: number[] = [];
      for (let n = 0; n < webhooks; n++)
        times.push((await post(url, JSON.stringify({ type: "fasthook.doctor", n }))).ms);
      return `${counted(webhooks, "webhook")} acknowledged, median ${median(times)} ms from here`;
    });
    if (isReceiving) {
      await check("Delivery", async () => {
        const times = await deliveryTimes(client, route, webhooks);
        return `each delivered once and recorded, median ${median(times)} ms after receipt`;
      });
    }
    await check("D1, objects, R2, Queue", async () => {
      const measured = await client.POST("/probes/{id}/latencies", { params, body: { samples } });
      latencies = summarize(measured);
      if (measured.queueDelivery.length > 0) return "each answered";
      throw new Warning("no Queue consumer ran within 5 s; delivery goes on without it");
    });
    if (form === "full") {
      if (isReceiving) await check("Large bodies", () => checkLargeBody(client, url));
      await check("Transformations", () => checkSandbox(client));
      await check("Encryption key", () =>
        client.GET("/project-secrets").then(() => "it opens the signing secret"),
      );
      await check("Alerts", () => checkAlerts(client));
    }
  } finally {
    await check("Clean-up", () =>
      client.DELETE("/listeners/{id}", { params }).then(() => "the route is deleted"),
    );
  }
  return { checks, latencies };
}
