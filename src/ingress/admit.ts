// The checks that a request passes on arrival, and that a rejected one must pass to be replayed.
import { createHash } from "node:crypto";
import type { Env } from "../env";
import type { HeaderMap } from "../model/message";
import { textVariable } from "../model/variables";
import type { RejectionCause } from "../model/vocabulary";
import { credentialHeaders, credentialInBody, type Inbound, verify } from "../providers";
import { isSingleIsolate } from "../runtime/local-runtime";
import { within } from "../runtime/waiting";
import { claimNonces, NONCE_REUSED, type NonceUse } from "../store/log/nonces";
import type { StoredHead } from "../store/payloads";
import type { Source } from "./source-cache";

const NONCE_TIMEOUT_MS = 2000;
/** More than any address has. */
const MAX_ADDRESS_LENGTH = 64;

export interface Objection {
  cause: RejectionCause;
  message: string;
}

export function checkMethod({ config }: Source, method: string): Objection | null {
  if (config.allowed_http_methods.includes(method)) return null;
  return {
    cause: "SOURCE_METHOD_NOT_ALLOWED",
    message: `This source takes ${config.allowed_http_methods.join(", ")}`,
  };
}

/** Cloudflare sets its header itself. Under `serve` any sender could, so there is no default. */
export const clientIpHeader = (env: Env): string | null =>
  textVariable(env, "CLIENT_IP_HEADER")?.toLowerCase() ??
  (isSingleIsolate(env) ? null : "cf-connecting-ip");

/** Kept, because even a repeated `import()` is slow in workerd. */
let addressList: typeof import("./address-list") | undefined;

export async function checkAddress(
  env: Env,
  { config: { allowed_ips } }: Source,
  headers: HeaderMap,
): Promise<Objection | null> {
  if (!allowed_ips?.length) return null;
  const name = clientIpHeader(env);
  // In a list, only the last entry is the proxy's own. The sender wrote the others.
  const last = name && headers[name]?.split(",").at(-1);
  const address = last?.trim().slice(0, MAX_ADDRESS_LENGTH);
  addressList ??= await import("./address-list");
  if (address && addressList.isListed(allowed_ips, address)) return null;
  return {
    cause: "SOURCE_IP_NOT_ALLOWED",
    message: address
      ? `This source takes no webhooks from ${address}`
      : "This source takes listed addresses only, and the sender's is not known",
  };
}

/** Without D1 a nonce cannot be checked. With `defer` that is left for later; else this throws. */
export async function checkSender(
  env: Env,
  source: Source,
  inbound: Inbound,
  defer?: (unclaimed: NonceUse) => void,
): Promise<Objection | null> {
  const stranger = await checkAddress(env, source, inbound.headers);
  if (stranger || !source.auth) return stranger;
  const verdict = await verify(source.auth, inbound);
  if (!verdict.ok) return { cause: "SOURCE_AUTH_FAILED", message: verdict.reason };
  if (verdict.nonce === undefined) return null;
  const body_hash = createHash("sha256").update(inbound.body).digest("base64");
  const use = { source_id: source.id, nonce: verdict.nonce, body_hash };
  try {
    const reused = await within(NONCE_TIMEOUT_MS, claimNonces(env.DB, [use]));
    return reused.size > 0 ? NONCE_REUSED : null;
  } catch (error) {
    if (!defer) throw error;
    defer(use);
    return null;
  }
}

/** Changes the head of a request that passed: the credentials that it used go no further. */
export function markAdmitted({ auth }: Source, head: StoredHead): void {
  if (!auth) return;
  head.verified = true;
  if (credentialInBody(auth)) head.secret = true;
  for (const name of credentialHeaders(auth)) delete head.headers[name];
}
