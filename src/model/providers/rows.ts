import type { HmacScheme, Provider, Reply, Scheme, Timestamp } from "./types";

/** Unless `rest` differs: the hex HMAC-SHA256 of the body, keyed with the secret as text. */
export function hmac(header: string, rest: Partial<HmacScheme> = {}): HmacScheme {
  return {
    kind: "hmac",
    headers: [header],
    prefix: "",
    content: "{body}",
    hash: "sha256",
    encoding: "hex",
    keys: ["text"],
    ...rest,
  };
}

export function timeHeader(
  header: string,
  unit: Timestamp["unit"],
  tolerance: number | null,
): Timestamp {
  return { at: { headers: [header] }, unit, tolerance };
}

/** `t=<ts>,v1=<signature>`, the format that Stripe made common. */
export function timedList(
  header: string,
  tolerance: number | null,
  unit: Timestamp["unit"] = "s",
): HmacScheme {
  const timestamp = { at: { item: "t=" }, unit, tolerance };
  return hmac(header, { prefix: "v1=", separator: ",", content: "{ts}.{body}", timestamp });
}

/** Standard Webhooks, whose headers are named after the standard or after Svix. */
export function standard(
  usual: "webhook" | "svix" = "webhook",
  tolerance: number | null = 300,
): HmacScheme {
  const other = usual === "svix" ? "webhook" : "svix";
  const names = (part: string) => [`${usual}-${part}`, `${other}-${part}`] as const;
  return hmac("", {
    headers: names("signature"),
    idHeaders: names("id"),
    timestamp: { at: { headers: names("timestamp") }, unit: "s", tolerance },
    prefix: "v1,",
    separator: " ",
    repeats: true,
    content: "{id}.{ts}.{body}",
    encoding: "base64",
    keys: ["whsec"],
  });
}

export function reply(status: number, body = "", contentType = "text/plain"): Reply {
  return { status, headers: { "content-type": contentType }, body };
}

export function provider(
  label: string,
  scheme: Scheme,
  eventId: string[] | null,
  eventType: string[],
  rest: Partial<Provider> = {},
): Provider {
  const signsUrl =
    scheme.kind === "twilio" || (scheme.kind === "hmac" && /url}/i.test(scheme.content));
  return {
    label,
    scheme,
    eventId,
    eventType,
    handshake: null,
    reply: {},
    needs: scheme.kind === "basic" ? ["username"] : [],
    optional: signsUrl ? ["url"] : [],
    coversBody: scheme.kind === "hmac" || scheme.kind === "twilio" || scheme.kind === "public-key",
    ...rest,
  };
}
