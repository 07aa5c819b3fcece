import { setTimeout as sleep } from "node:timers/promises";
import { SERVICE_TOKEN_ADVICE, serviceTokenHeaders } from "../service-token";

const PAUSE_MS = 2000;
const TIMEOUT_MS = 10_000;

const get = (url: string, headers: Record<string, string> = {}): Promise<Response> =>
  fetch(url, {
    headers: { ...headers, ...serviceTokenHeaders() },
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });

async function problemOf(url: string, version: string): Promise<string | null> {
  try {
    const response = await get(`${url}/health`);
    const body = await response.text();
    if (response.status === 302) return `it redirects. ${SERVICE_TOKEN_ADVICE.slice(0, -1)}`;
    if (!response.ok) return `it answers ${response.status}`;
    const live: unknown = JSON.parse(body).version;
    return live === version ? null : `it reports version ${JSON.stringify(live)}`;
  } catch (error) {
    return `${(error as Error).cause ?? error}`;
  }
}

/**
 * A new name takes a while to resolve and to get its certificate, and old code lingers after an
 * upgrade.
 */
export async function awaitHealth(url: string, version: string, waitMs: number): Promise<void> {
  const deadline = Date.now() + waitMs;
  for (
    let problem = await problemOf(url, version);
    problem;
    problem = await problemOf(url, version)
  ) {
    if (Date.now() >= deadline) {
      throw new Error(
        `Version ${version} is uploaded, but ${url}/health does not confirm it: ${problem}.`,
      );
    }
    await sleep(PAUSE_MS);
  }
}

export async function acceptsKey(url: string, apiKey: string): Promise<boolean> {
  const response = await get(`${url}/v1/auth/me`, { authorization: `Bearer ${apiKey}` });
  await response.body?.cancel();
  if (response.ok || response.status === 401) return response.ok;
  throw new Error(`${url}/v1/auth/me answers ${response.status}.`);
}
