import { randomBytes } from "node:crypto";
import type { Env } from "../../env";
import type { SigningSecrets } from "../../model/settings";
import { seal, unseal } from "../sealing";
import { run, sql } from "../sql";
import { readState } from "../state";

export const newSigningSecret = (): string => `whsec_${randomBytes(32).toString("base64")}`;

/** Made on first use. Of two callers that race, both get the one that was stored. */
export async function signingSecrets(env: Env): Promise<SigningSecrets> {
  const sealed = await readState<string>(env.DB, "signing_secrets");
  if (sealed !== null) return unseal(env, sealed);
  const value = JSON.stringify(seal(env, { secret: newSigningSecret() }));
  await run(
    env.DB,
    sql`INSERT INTO state (key, value) VALUES ('signing_secrets', ${value}) ON CONFLICT DO NOTHING`,
  );
  return signingSecrets(env);
}
