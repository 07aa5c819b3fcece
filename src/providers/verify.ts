import type { ImmediateScheme, Scheme } from "../model/provider-table";
import { oldSecrets } from "../model/rotation";
import type { ProviderSourceAuth, SourceAuth } from "../model/source-auth";
import { verifyAdyen } from "./adyen";
import { providerUrls, schemeOf, secretOf, usernameOf } from "./auth";
import { verifyPayPal, verifySns } from "./certificates";
import { verifyHeaderHmac } from "./header-hmac";
import { verifyMailgun } from "./mailgun";
import { type ProviderClient, sharedClient } from "./provider-client";
import { verifyPublicKey } from "./public-key";
import { verifyBasic, verifyClientState, verifyHeaderToken } from "./tokens";
import { verifyTwilio } from "./twilio";
import { type Expected, type Inbound, MISMATCH, refused, type Verdict } from "./types";

const NO_SECRET = refused("The source has no secret yet");

/** Kept, because even a repeated `import()` is slow in workerd. */
let jwt: typeof import("./jwt") | undefined;

/**
 * Whether the request comes from the holder of the source's secret. A reason never quotes the
 * request or the secret. Rejects if a key is needed and its provider cannot be reached.
 */
export function verify(
  auth: SourceAuth,
  inbound: Inbound,
  client: ProviderClient = sharedClient,
): Verdict | Promise<Verdict> {
  const scheme = schemeOf(auth);
  if (isImmediate(scheme)) return verifyAtOnce(auth, inbound);
  const secrets = secretsOf(auth, inbound);
  if (!secrets) return NO_SECRET;
  if (scheme.kind === "certificate")
    return (scheme.issuer === "sns" ? verifySns : verifyPayPal)(inbound, secrets, client);
  return (async () => {
    jwt ??= await import("./jwt");
    return jwt.verifyJwt(scheme, { auth: auth as ProviderSourceAuth, inbound, secrets, client });
  })();
}

/** `verify` for a source that is known to have an immediate scheme. */
export function verifyAtOnce(auth: SourceAuth, inbound: Inbound): Verdict {
  const secrets = secretsOf(auth, inbound);
  if (!secrets) return NO_SECRET;
  const [url, otherUrl] = providerUrls(auth, inbound.url, inbound);
  const verdict = check(auth, inbound, { secrets, url });
  if (verdict !== MISMATCH || !otherUrl) return verdict;
  return check(auth, inbound, { secrets, url: otherUrl });
}

const isImmediate = (scheme: Scheme): scheme is ImmediateScheme =>
  scheme.kind !== "certificate" && scheme.kind !== "jwt";

function secretsOf(auth: SourceAuth, { receivedAt }: Inbound): string[] | null {
  const secret = secretOf(auth);
  return secret ? [secret, ...oldSecrets(auth, receivedAt)] : null;
}

function check(auth: SourceAuth, inbound: Inbound, expected: Expected): Verdict {
  const { secrets } = expected;
  const scheme = schemeOf(auth) as ImmediateScheme;
  switch (scheme.kind) {
    case "hmac":
      return verifyHeaderHmac(scheme, inbound, expected);
    case "twilio":
      return verifyTwilio(scheme, inbound, expected);
    case "adyen":
      return verifyAdyen(scheme, inbound, expected);
    case "mailgun":
      return verifyMailgun(scheme, inbound, expected);
    case "public-key":
      return verifyPublicKey(scheme, inbound, expected);
    case "header-token":
      return verifyHeaderToken(scheme.header, inbound, secrets);
    case "basic":
      return verifyBasic(usernameOf(auth), inbound, secrets);
    case "client-state":
      return verifyClientState(inbound, secrets);
  }
}
