import { createClient } from "../../client";
import { examine } from "../doctor/examine";
import { describeLatencies } from "../doctor/findings";
import type { Profile } from "../profiles";
import { serviceTokenHeaders } from "../service-token";

/** The short form of `fasthook doctor`. Throws if a part fails, so a canary stops the others. */
export async function checkUp(profile: Profile, say: (text: string) => void): Promise<void> {
  const client = createClient({ ...profile, headers: serviceTokenHeaders() });
  const { scopes } = await client.GET("/auth/me");
  if (!scopes.includes("control:write"))
    return say("sent no test webhooks, since the profile's key lacks control:write");
  const { checks, latencies } = await examine(client, "short");
  const failed = checks.filter(({ status }) => status === "failed");
  if (failed.length > 0) {
    const causes = failed.map(({ name, detail }) => `\n  ${name}: ${detail}`).join("");
    throw new Error(`The Worker is live, but failed its check-up:${causes}`);
  }
  for (const { status, detail } of checks) if (status === "warning") say(detail);
  say(`test webhooks were delivered. Milliseconds (assumed): ${describeLatencies(latencies)}`);
}
