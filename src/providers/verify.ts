import { oldSecrets } from "../model/rotation";
import type { SourceAuth } from "../model/source-auth";
import { verifyAdyen } from "./adyen";
import { providerUrls, schemeOf, secretOf, usernameOf } from "./auth";
import { verifyHeaderHmac } from "./header-hmac";
import { verifyMailgun } from "./mailgun";
import { verifyPublicKey } from "./public-key";
import { verifyBasic, verifyClientState, verifyHeaderToken } from "./tokens";
import { verifyTwilio } from "./twilio";
import { type Expected, type Inbound, MISMATCH, refused, type Verdict } from "./types";

/**
 * Whether the request comes from the holder of the source's secret. A reason never quotes the
 * request or the secret.
 */
export function verify(auth: SourceAuth, inbound: Inbound): Verdict {
  const secret = secretOf(auth);
  if (!secret) return refused("The source has no secret yet");
  const previous = oldSecrets(auth, inbound.receivedAt);
  const secrets = [secret, ...previous];
  const [url, otherUrl] = providerUrls(auth, inbound.url, inbound);
  const verdict = check(auth, inbound, { secrets, url });
  if (verdict !== MISMATCH || !otherUrl) return verdict;
  return check(auth, inbound, { secrets, url: otherUrl });
}

function check(auth: SourceAuth, inbound: Inbound, expected: Expected): Verdict {
  const { secrets } = expected;
  const scheme = schemeOf(auth);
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
