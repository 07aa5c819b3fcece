import type { Env } from "../../env";
import type { SigningSecrets } from "../../model/settings";
import { seal, unseal } from "../sealing";
import { newSigningSecret, signingSecrets } from "../signing-secrets";
import { sql } from "../sql";
import { readState, setState } from "../state";
import { bumpSigningDestinations } from "./dependents";
import { swapSigningSecrets } from "./reseal";
import { commit, untilWritten } from "./write";

/** The secrets before it stop signing at once. */
export async function setSigningSecret(env: Env, secret: string): Promise<SigningSecrets> {
  const secrets: SigningSecrets = { secret };
  await commit(env.DB, [
    setState("signing_secrets", sql`${JSON.stringify(seal(env, secrets))}`),
    bumpSigningDestinations(),
  ]);
  return secrets;
}

export async function rotateSigningSecret(env: Env, overlap: number): Promise<SigningSecrets> {
  // On a new instance, this makes the secret that is rotated out.
  await signingSecrets(env);
  return untilWritten(async () => {
    const sealed = (await readState<string>(env.DB, "signing_secrets")) as string;
    const previous = {
      secret: unseal<SigningSecrets>(env, sealed).secret,
      until: Date.now() + overlap,
    };
    const secrets = { secret: newSigningSecret(), ...(overlap > 0 && { previous }) };
    return (await commit(env.DB, swapSigningSecrets(sealed, seal(env, secrets)))) ? secrets : null;
  });
}
