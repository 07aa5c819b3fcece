import type { Env } from "../../env";
import { rotatedOut } from "../../model/rotation";
import type { Action, Actor, NewAuditEntry } from "../../model/schemas/audit";
import type { SigningSecrets } from "../../model/settings";
import { seal, unseal } from "../sealing";
import { sql } from "../sql";
import { readState, setState } from "../state";
import { bumpSigningDestinations } from "./dependents";
import { swapSigningSecrets } from "./reseal";
import { newSigningSecret, signingSecrets } from "./signing-secrets";
import { commit, untilWritten } from "./write";

const entryOf = (actor: Actor, action: Action, after: object): NewAuditEntry => ({
  actor,
  action,
  resource_id: null,
  after,
  secrets_changed: ["signing_secret"],
});

/** The secrets before it stop signing at once. */
export async function setSigningSecret(
  env: Env,
  actor: Actor,
  secret: string,
): Promise<SigningSecrets> {
  const secrets: SigningSecrets = { secret };
  await commit(
    env.DB,
    [
      setState("signing_secrets", sql`${JSON.stringify(seal(env, secrets))}`),
      bumpSigningDestinations(),
    ],
    [entryOf(actor, "signing_secret.updated", {})],
  );
  return secrets;
}

export async function rotateSigningSecret(
  env: Env,
  actor: Actor,
  overlap: number,
): Promise<SigningSecrets> {
  // On a new instance, this makes the secret that is rotated out.
  await signingSecrets(env);
  return untilWritten(async () => {
    const sealed = (await readState<string>(env.DB, "signing_secrets")) as string;
    const old = unseal<SigningSecrets>(env, sealed);
    const previous = rotatedOut(old, old.secret, overlap, Date.now());
    const secrets = { secret: newSigningSecret(), previous };
    const swap = swapSigningSecrets(sealed, seal(env, secrets));
    const entry = entryOf(actor, "signing_secret.rotated", { overlap });
    return (await commit(env.DB, swap, [entry])) ? secrets : null;
  });
}
