import { type HandshakeName, PROVIDERS, type Reply } from "../model/provider-table";
import { reply } from "../model/providers/rows";
import type { ProviderSourceAuth, SourceAuth } from "../model/source-auth";
import { isForm } from "../model/syntax/content-type";
import { safeEqual, signatures } from "./hmac";
import { type ProviderClient, sharedClient } from "./provider-client";
import { providerUrl } from "./provider-hosts";
import { bodyJson, bodyText, field, textField } from "./read";
import type { Inbound } from "./types";
import { verify, verifyAtOnce } from "./verify";

export interface HandshakeAnswer {
  reply: Reply;
  /** To be stored as the source's secret, unless it has got one meanwhile. */
  capturedSecret?: string;
}

type Answer = HandshakeAnswer | Promise<HandshakeAnswer> | null;
type Handshake = (auth: ProviderSourceAuth, inbound: Inbound, client: ProviderClient) => Answer;

/** Anything longer is an event, and is not read here. */
const MAX_HANDSHAKE_BODY = 8192;
const MAX_CHALLENGE_LENGTH = 2048;

/**
 * Null if the request is not a handshake. One that is, answered or refused, is no event and may
 * hold a secret.
 */
export function answerHandshake(
  { type, auth }: { type?: string; auth: SourceAuth | null },
  inbound: Inbound,
  client: ProviderClient = sharedClient,
): Answer {
  if (inbound.body.length > MAX_HANDSHAKE_BODY) return null;
  if (auth?.type === "PROVIDER_SIGNATURE") {
    const name = PROVIDERS[auth.provider].handshake;
    return name && HANDSHAKES[name](auth, inbound, client);
  }
  // These two often send without a signature, and need their handshake under any kind of auth.
  if (type === "MONDAY") return answerMonday(inbound);
  return type === "AZURE_EVENT_GRID" ? answerEventGrid(inbound) : null;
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

  "event-grid": (_, inbound) => answerEventGrid(inbound),

  head: (_, inbound) => (inbound.method === "HEAD" ? text(200, "") : null),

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

  monday: (_, inbound) => answerMonday(inbound),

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

  sns(auth, inbound, client) {
    const json = jsonMentioning(inbound, "SubscriptionConfirmation");
    if (field(json, "Type") !== "SubscriptionConfirmation") return null;
    return confirmSubscription(auth, inbound, textField(json, "SubscribeURL"), client);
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

function answerMonday(inbound: Inbound): HandshakeAnswer | null {
  const json = jsonMentioning(inbound, "challenge");
  const challenge = textField(json, "challenge");
  return challenge && field(json, "event") === undefined ? jsonAnswer({ challenge }) : null;
}

/** A subscription in the CloudEvents schema asks with OPTIONS, and any other with an event. */
function answerEventGrid({ method, headers, body }: Inbound): HandshakeAnswer | null {
  const origin = headers["webhook-request-origin"];
  if (method === "OPTIONS" && origin) {
    const allowed = { "webhook-allowed-origin": origin, "webhook-allowed-rate": "*" };
    return text(200, "", { ...allowed, allow: "POST" });
  }
  if (headers["aeg-event-type"] !== "SubscriptionValidation") return null;
  const [event] = [bodyJson(body)].flat();
  const code = textField(event, "data", "validationCode");
  return code ? jsonAnswer({ validationResponse: code }) : text(400, "There is no validationCode");
}

async function confirmSubscription(
  auth: ProviderSourceAuth,
  inbound: Inbound,
  subscribeUrl: string,
  client: ProviderClient,
): Promise<HandshakeAnswer> {
  const verdict = await verify(auth, inbound, client);
  if (!verdict.ok) return text(401, verdict.reason);
  const url = providerUrl("sns-confirmation", subscribeUrl);
  if (!url) return text(400, "The SubscribeURL does not lead to SNS");
  const { ok } = await client.ask(url);
  return ok ? text(200, "") : text(502, "SNS refused the confirmation");
}

function jsonAnswer(value: object): HandshakeAnswer {
  return text(200, JSON.stringify(value), { "content-type": "application/json" });
}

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
  const verdict = verifyAtOnce(auth, inbound);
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
