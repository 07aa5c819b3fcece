// Providers that send a JSON Web Token. This module is loaded on first use, to keep `jose` out of
// the Worker's start-up. Times are checked against the request's time of receipt.
import { createHash } from "node:crypto";
import { errors, type JWK, type JWTVerifyGetKey, jwtVerify } from "jose";
import type { JwtScheme } from "../model/provider-table";
import type { ProviderSourceAuth } from "../model/source-auth";
import type { ProviderClient } from "./provider-client";
import { bodyJson, field, textField } from "./read";
import { type Inbound, MISMATCH, missingHeader, refused, VERIFIED, type Verdict } from "./types";

const GOOGLE_KEYS = "https://www.googleapis.com/oauth2/v3/certs";
const GOOGLE_ISSUERS = ["https://accounts.google.com", "accounts.google.com"];
/** How soon an unknown key id may cause another fetch of Google's keys. */
const REFETCH_MS = 10_000;
const CLOCK_TOLERANCE_S = 60;
/** monday.com retries for 30 minutes, and a retry may carry its first token. */
const MONDAY_TOLERANCE_S = 1800;

interface Check {
  token: string;
  auth: ProviderSourceAuth;
  inbound: Inbound;
  secrets: string[];
  client: ProviderClient;
  currentDate: Date;
}

/** Thrown where the provider has no key for a token. */
class NoKey extends Error {}

const CHECKS: Record<JwtScheme["issuer"], (check: Check) => Promise<Verdict>> = {
  /** Anyone can get a token from Google for any audience, so the account is what counts. */
  async google({ token, auth, inbound, secrets, client, currentDate }) {
    const keyOf: JWTVerifyGetKey = async ({ kid }) => {
      for (const maxAge of [undefined, REFETCH_MS]) {
        const { ok, text } = await client.recall(GOOGLE_KEYS, { maxAge });
        if (!ok) throw new Error("Google's keys could not be fetched");
        const key = (JSON.parse(text).keys as JWK[]).find((candidate) => candidate.kid === kid);
        if (key) return key;
      }
      throw new NoKey("The token is not signed with a key of Google's");
    };
    const { payload } = await jwtVerify(token, keyOf, {
      algorithms: ["RS256"],
      issuer: GOOGLE_ISSUERS,
      audience: auth.audience ?? inbound.url,
      requiredClaims: ["exp"],
      clockTolerance: CLOCK_TOLERANCE_S,
      currentDate,
    });
    const account = textField(payload, "email").toLowerCase();
    const known = secrets.some((secret) => secret.toLowerCase() === account);
    return known && payload.email_verified === true
      ? VERIFIED
      : refused("The token is not of the source's service account");
  },

  async plaid({ token, auth, inbound, client, currentDate }) {
    const keyOf: JWTVerifyGetKey = async ({ kid }) => {
      if (typeof kid !== "string" || !/^[\w-]{1,100}$/.test(kid))
        throw new NoKey("The token names no key");
      const { ok, text } = await client.recall(
        `https://${auth.environment ?? "production"}.plaid.com/webhook_verification_key/get`,
        { json: JSON.stringify({ client_id: auth.client_id, secret: auth.secret, key_id: kid }) },
      );
      const answer = bodyJson(text);
      if (!ok) throw new NoKey(`Plaid gave no key: ${textField(answer, "error_code")}`);
      const expiredAt = field(answer, "key", "expired_at");
      if (typeof expiredAt === "number" && expiredAt * 1000 < inbound.receivedAt)
        throw new NoKey("The token's key has expired");
      return field(answer, "key") as JWK;
    };
    const { payload } = await jwtVerify(token, keyOf, {
      algorithms: ["ES256"],
      maxTokenAge: 300 - CLOCK_TOLERANCE_S,
      clockTolerance: CLOCK_TOLERANCE_S,
      currentDate,
    });
    const hash = createHash("sha256").update(inbound.body).digest("hex");
    return payload.request_body_sha256 === hash ? VERIFIED : MISMATCH;
  },

  async monday({ token, secrets, currentDate }) {
    const options = { algorithms: ["HS256"], clockTolerance: MONDAY_TOLERANCE_S, currentDate };
    for (const secret of secrets) {
      try {
        await jwtVerify(token, new TextEncoder().encode(secret), options);
        return VERIFIED;
      } catch (error) {
        if (!(error instanceof errors.JWSSignatureVerificationFailed)) throw error;
      }
    }
    return MISMATCH;
  },
};

export async function verifyJwt(
  { issuer, header }: JwtScheme,
  check: Omit<Check, "token" | "currentDate">,
): Promise<Verdict> {
  const { headers, receivedAt } = check.inbound;
  const token = headers[header]?.replace(/^bearer +/i, "");
  if (!token) return missingHeader(header);
  try {
    return await CHECKS[issuer]({ ...check, token, currentDate: new Date(receivedAt) });
  } catch (error) {
    if (error instanceof NoKey) return refused(error.message);
    if (error instanceof errors.JWSSignatureVerificationFailed) return MISMATCH;
    if (error instanceof errors.JWTExpired) return refused("The token has expired");
    if (error instanceof errors.JWTClaimValidationFailed)
      return refused(`The token's ${error.claim} claim is missing or wrong`);
    if (error instanceof errors.JOSEError) return refused(`The ${header} header is no valid token`);
    throw error;
  }
}
