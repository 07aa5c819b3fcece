// Cloudflare Access signs a person in, and names them to the Worker in a signed token. Anyone can
// send that header, so it counts only once its signature, issuer and audience have been checked.
import { createRemoteJWKSet, errors, type JWTVerifyGetKey, jwtVerify } from "jose";
import type { Env } from "../../env";
import { logError } from "../../log";
import { Refusal } from "../../model/refusal";
import { textVariable } from "../../model/variables";

/** The least time between two fetches of the keys, which a token with an unknown key causes. */
const REFETCH_MS = 1000;
const CLOCK_SKEW_SECONDS = 5;

const keySets = new Map<string, JWTVerifyGetKey>();

function keysOf(issuer: string): JWTVerifyGetKey {
  const url = new URL("/cdn-cgi/access/certs", issuer);
  const keys = keySets.get(issuer) ?? createRemoteJWKSet(url, { cooldownDuration: REFETCH_MS });
  keySets.set(issuer, keys);
  return async (header, token) => {
    try {
      return await keys(header, token);
    } catch (error) {
      const isTokensFault =
        error instanceof errors.JWKSNoMatchingKey ||
        error instanceof errors.JWKSMultipleMatchingKeys;
      if (isTokensFault) throw error;
      logError("access.keys_unavailable", error);
      const message = "Cloudflare Access's keys could not be fetched. API keys still work.";
      throw new Refusal(503, "access_unavailable", message);
    }
  };
}

export interface AccessSession {
  /** In lower case. Null for a service token, which names no person. */
  email: string | null;
  expiresAt: number;
}

/** Null if Access is not set up, or the request has no token. Throws if its token is not valid. */
export async function accessSession(env: Env, request: Request): Promise<AccessSession | null> {
  const token = request.headers.get("cf-access-jwt-assertion");
  const domain = token && textVariable(env, "ACCESS_TEAM_DOMAIN");
  const audience = token && textVariable(env, "ACCESS_AUD");
  if (!token || !domain || !audience) return null;
  const issuer = new URL(domain.includes("://") ? domain : `https://${domain}`).origin;
  try {
    const { payload } = await jwtVerify(token, keysOf(issuer), {
      issuer,
      audience,
      algorithms: ["RS256"],
      requiredClaims: ["exp"],
      clockTolerance: CLOCK_SKEW_SECONDS,
    });
    const email = typeof payload.email === "string" ? payload.email.toLowerCase() : null;
    return { email, expiresAt: (payload.exp as number) * 1000 };
  } catch (error) {
    if (!(error instanceof errors.JOSEError)) throw error;
    const message = `The Cloudflare Access token is not valid: ${error.message}.`;
    throw new Refusal(401, "unauthorized", message);
  }
}
