// The checks that a request passes on arrival, and that a rejected one must pass to be replayed.
import { createHash } from "node:crypto";
import type { Env } from "../env";
import type { RejectionCause } from "../model/vocabulary";
import { credentialHeaders, credentialInBody, type Inbound, verify } from "../providers";
import type { StoredHead } from "../store/payloads";
import { first, sql } from "../store/sql";
import type { Source } from "./source-cache";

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

export async function checkSender(
  env: Env,
  source: Source,
  inbound: Inbound,
): Promise<Objection | null> {
  if (!source.auth) return null;
  const verdict = await verify(source.auth, inbound);
  if (!verdict.ok) return { cause: "SOURCE_AUTH_FAILED", message: verdict.reason };
  if (verdict.nonce === undefined) return null;
  const hash = createHash("sha256").update(inbound.body).digest("base64");
  const seen = await first<{ body_hash: string }>(
    env.DB,
    sql`INSERT INTO nonces (source_id, nonce, body_hash, seen_at) VALUES (${source.id}, ${verdict.nonce}, ${hash}, ${Date.now()})
      ON CONFLICT DO UPDATE SET body_hash = body_hash RETURNING body_hash`,
  );
  if (seen?.body_hash === hash) return null;
  return {
    cause: "SOURCE_AUTH_FAILED",
    message: "This signature was used before, with another body",
  };
}

/** Changes the head of a request that passed: credentials that the source consumed go no further. */
export function markAdmitted({ auth }: Source, head: StoredHead): void {
  if (!auth) return;
  head.verified = true;
  if (credentialInBody(auth)) head.secret = true;
  for (const name of credentialHeaders(auth)) delete head.headers[name];
}
