import { isForm } from "../model/content-type";
import { type HandshakeName, PROVIDERS, type Reply } from "../model/providers";
import { reply } from "../model/providers/rows";
import type { ProviderSourceAuth, SourceAuth } from "../model/source-auth";
import { safeEqual, signatures } from "./hmac";
import { bodyJson, bodyText, field, textField } from "./read";
import type { Inbound } from "./types";
import { verify } from "./verify";

export interface HandshakeAnswer {
  reply: Reply;
  /** To be stored as the source's secret, unless it has got one meanwhile. */
  capturedSecret?: string;
}

type Handshake = (auth: ProviderSourceAuth, inbound: Inbound) => HandshakeAnswer | null;

/** Anything longer is an event, and is not read here. */
const MAX_HANDSHAKE_BODY = 8192;
const MAX_CHALLENGE_LENGTH = 2048;

/**
 * Null if the request is not a handshake. One that is, answered or refused, is no event and may
 * hold a secret.
 */
export function answerHandshake(
  { auth }: { auth: SourceAuth | null },
  inbound: Inbound,
): HandshakeAnswer | null {
  if (auth?.type !== "PROVIDER_SIGNATURE") return null;
  const name = PROVIDERS[auth.provider].handshake;
  return name && inbound.body.length <= MAX_HANDSHAKE_BODY ? HANDSHAKES[name](auth, inbound) : null;
}

const HANDSHAKES: Record<HandshakeName, Handshake> = {
  asana(auth, inbound) {
    const secret = inbound.headers["x-hook-secret"];
    return inbound.method === "POST" && secret
      ? capture(auth, secret, { "x-hook-secret": secret })
      : null;
  },

  discord(auth, inbound) {
    if (field(bodyJson(inbound.body), "type") !== 0) return null;
    return refusal(auth, inbound) ?? { reply: reply(204, "", "application/json") };
  },

  dropbox: (_, inbound) => (inbound.method === "GET" ? echoQuery(inbound, "challenge") : null),

  intercom: (_, inbound) => (inbound.method === "HEAD" ? text(200, "") : null),

  meta(auth, inbound) {
    if (inbound.method !== "GET") return null;
    const query = new URLSearchParams(inbound.query);
    if (!query.has("hub.verify_token")) return null;
    const known =
      auth.verify_token && safeEqual(query.get("hub.verify_token") ?? "", auth.verify_token);
    if (!known || query.get("hub.mode") !== "subscribe")
      return text(403, "Not a subscription with the source's verify_token");
    return echo(query.get("hub.challenge") ?? "");
  },

  "microsoft-graph": (_, inbound) =>
    inbound.method === "POST" ? echoQuery(inbound, "validationToken") : null,

  notion(auth, inbound) {
    const token = textField(jsonMentioning(inbound, "verification_token"), "verification_token");
    return token ? capture(auth, token, {}) : null;
  },

  slack(auth, inbound) {
    const json = jsonMentioning(inbound, "url_verification");
    if (field(json, "type") === "url_verification")
      return echoSigned(auth, inbound, textField(json, "challenge"));
    const sslCheck =
      isForm(inbound.headers) && /(?:^|&)ssl_check=1(?:&|$)/.test(bodyText(inbound.body));
    return sslCheck ? text(200, "") : null;
  },

  twitch(auth, inbound) {
    if (inbound.headers["twitch-eventsub-message-type"] !== "webhook_callback_verification")
      return null;
    return echoSigned(auth, inbound, textField(bodyJson(inbound.body), "challenge"));
  },

  woocommerce: (_, inbound) =>
    /^webhook_id=\d+$/.test(bodyText(inbound.body)) ? text(200, "") : null,

  zoom(auth, inbound) {
    const json = jsonMentioning(inbound, "endpoint.url_validation");
    if (field(json, "event") !== "endpoint.url_validation") return null;
    // The answer is a signature of text that the caller picks, so only Zoom may ask.
    return (
      refusal(auth, inbound) ??
      signToken(auth.secret ?? "", textField(json, "payload", "plainToken"))
    );
  },
};

function text(status: number, body: string, extra: Reply["headers"] = {}): HandshakeAnswer {
  const headers = { "content-type": "text/plain", "x-content-type-options": "nosniff", ...extra };
  return { reply: { status, headers, body } };
}

/** Spares ordinary events the parsing. */
function jsonMentioning(inbound: Inbound, word: string): unknown {
  const body = bodyText(inbound.body);
  return body.includes(word) ? bodyJson(body) : undefined;
}

function refusal(auth: ProviderSourceAuth, inbound: Inbound): HandshakeAnswer | null {
  const verdict = verify(auth, inbound);
  return verdict.ok ? null : text(401, verdict.reason);
}

function echo(challenge: string): HandshakeAnswer {
  if (challenge && challenge.length <= MAX_CHALLENGE_LENGTH) return text(200, challenge);
  return text(400, `The challenge must have 1 to ${MAX_CHALLENGE_LENGTH} characters`);
}

function echoQuery(inbound: Inbound, name: string): HandshakeAnswer | null {
  const challenge = inbound.query ? new URLSearchParams(inbound.query).get(name) : null;
  return challenge === null ? null : echo(challenge);
}

/**
 * An echo gives nothing away, so a source with no secret to check against can still be registered.
 */
function echoSigned(
  auth: ProviderSourceAuth,
  inbound: Inbound,
  challenge: string,
): HandshakeAnswer {
  return (auth.secret ? refusal(auth, inbound) : null) ?? echo(challenge);
}

function signToken(secret: string, plainToken: string): HandshakeAnswer {
  const [encryptedToken] = signatures(
    { hash: "sha256", encoding: "hex", keys: ["text"] },
    [secret],
    [plainToken],
  );
  return { reply: reply(200, JSON.stringify({ plainToken, encryptedToken }), "application/json") };
}

/** Anyone who knows the URL can offer a secret, so one that is already set is never replaced. */
function capture(
  auth: ProviderSourceAuth,
  offered: string,
  headers: Reply["headers"],
): HandshakeAnswer {
  if (!/^[!-~]{1,512}$/.test(offered))
    return text(400, "The secret must be 1 to 512 visible ASCII characters");
  if (!auth.secret) return { ...text(200, "", headers), capturedSecret: offered };
  if (safeEqual(offered, auth.secret)) return text(200, "", headers);
  return text(403, "The source already has a secret. Clear it to take a new one");
}
