import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { PROVIDER_TYPES, PROVIDERS } from "../../../src/model/provider-table";
import { parseFieldPath } from "../../../src/model/syntax/field-path";
import {
  answerHandshake,
  checkSecret,
  refreshSignature,
  signAsProvider,
  verify,
} from "../../../src/providers";
import { envelopeOf } from "../../../src/rules/envelope";
import { compileDedupKey } from "../../../src/rules/keys";
import { FETCHING_SENDERS } from "./fetched-keys.js";
import { genuine, NOW, SENDERS, SOURCE_URL } from "./senders.js";

const DAY = 86_400_000;
const RECEIVER = "https://app.example/hooks?shop=1";
const TOLERANCE = {
  CLERK: 300,
  HUBSPOT: 300,
  LINEAR: 86_400,
  MUX: 300,
  OPENAI: 300,
  PADDLE: 300,
  POLAR: 300,
  RESEND: 300,
  SLACK: 300,
  STANDARD_WEBHOOKS: 300,
  STRIPE: 300,
  SVIX: 300,
  WORKOS: 180,
};
const PUBLIC_KEY = ["DISCORD_EVENTS", "SENDGRID"];
const BODY_UNSIGNED = [
  "ADYEN",
  "AZURE_EVENT_GRID",
  "CHARGEBEE",
  "GITLAB",
  "MAILGUN",
  "MICROSOFT_GRAPH",
  "POSTMARK",
  "TELEGRAM",
];

test("every provider has a sender", () => {
  const tested = [...Object.keys(SENDERS), ...Object.keys(FETCHING_SENDERS), "MONDAY"];
  expect(tested.sort()).toEqual([...PROVIDER_TYPES].sort());
});

const suggestedKey = (type, parts) =>
  compileDedupKey({ include_fields: PROVIDERS[type].eventId })(
    envelopeOf({ ...genuine(type).request, headers: {}, ...parts }),
  );

test("a suggested key reads the id under every family of headers that verifies", () => {
  const families = PROVIDER_TYPES.flatMap((type) =>
    (PROVIDERS[type].scheme.idHeaders ?? []).map((name) => [type, name]),
  );
  families.push(["SHOPIFY", "x-shopify-webhook-id"], ["SHOPIFY", "shopify-webhook-id"]);
  for (const [type, name] of families) {
    const keyOf = (id, body) => suggestedKey(type, { headers: { [name]: id }, body });
    expect(keyOf("1", "a"), `${type} ${name}`).not.toBe(keyOf("2", "a"));
    expect(keyOf("1", "a")).toBe(keyOf("1", "b"));
  }
});

test("no suggested key drops Adyen's newer details, or a GitLab hook without an id", () => {
  const keyOf = (eventDate) => {
    const item = { pspReference: "1", eventCode: "CAPTURE", success: "true", eventDate };
    const body = JSON.stringify({ notificationItems: [{ NotificationRequestItem: item }] });
    return suggestedKey("ADYEN", { body });
  };
  expect(new Set(["monday", "monday", "tuesday"].map(keyOf)).size).toBe(2);
  expect(PROVIDERS.GITLAB.eventId).toBeNull();
});

describe.each(Object.keys(SENDERS))("%s", (type) => {
  const { auth, request } = genuine(type);
  const other = genuine(type, "other");
  const passes = (changes, as = auth) => verify(as, { ...request, ...changes }).ok;
  const { strip } = SENDERS[type];
  const unsigned = strip
    ? { body: strip(request.body) }
    : { headers: Object.fromEntries(Object.entries(request.headers).slice(1)) };

  test("a genuine request passes, as text or bytes, and is no handshake", () => {
    expect(checkSecret(auth)).toBeNull();
    expect(verify(auth, request)).toMatchObject({ ok: true });
    expect(passes({ body: new TextEncoder().encode(request.body) })).toBe(true);
    expect(answerHandshake({ auth }, request)).toBeNull();
  });

  test("a changed body fails, unless the table says that the body is not covered", () => {
    expect(PROVIDERS[type].coversBody).toBe(!BODY_UNSIGNED.includes(type));
    expect(passes({ body: `${request.body} ` })).toBe(BODY_UNSIGNED.includes(type));
  });

  test("a wrong secret, no secret and a missing signature fail", () => {
    expect(passes({}, other.auth)).toBe(false);
    expect(passes({}, { ...auth, secret: undefined })).toBe(false);
    expect(passes({}, { ...auth, secret: "" })).toBe(false);
    expect(passes(unsigned)).toBe(false);
  });

  test("the previous secret verifies until the overlap ends", () => {
    const rotated = (until) => ({ ...other.auth, previous: { secret: auth.secret, until } });
    expect([passes({}, rotated(NOW + 1)), passes({}, rotated(NOW))]).toEqual([true, false]);
    expect(passes(other.request, rotated(NOW + 1))).toBe(true);
  });

  test("age counts only where retries are signed anew", () => {
    const limit = (TOLERANCE[type] ?? 0) * 1000;
    const offsets = limit ? [limit, -limit, limit + 1000, -limit - 1000] : [3 * DAY];
    expect(offsets.map((offset) => passes({ receivedAt: NOW + offset }))).toEqual(
      limit ? [true, true, false, false] : [true],
    );
  });

  test("garbage is refused, and nothing throws", async () => {
    const value = fc.oneof(
      fc.string(),
      fc.constantFrom("t=,v1=", "v1,", "ts=1;h1=", "sha256=", "Basic ", "00", "1800000000"),
    );
    const headers = fc.record(
      Object.fromEntries(Object.keys(request.headers).map((name) => [name, value])),
    );
    const body = fc.oneof(fc.json(), fc.string(), fc.uint8Array());
    const property = fc.property(headers, body, (headers, body) => {
      answerHandshake({ auth }, { ...request, headers, body });
      return !passes({ headers, body });
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test("signAsProvider makes a request that verifies", () => {
    const signed = () =>
      signAsProvider(auth, { ...request, ...unsigned }, { now: NOW + DAY, url: SOURCE_URL });
    if (PUBLIC_KEY.includes(type)) expect(signed).toThrow(/private key/);
    else expect(passes({ ...signed(), receivedAt: NOW + DAY })).toBe(true);
  });

  // Linear's time is in the body, which a delivery leaves as it is.
  const later = type === "LINEAR" ? NOW : NOW + 3 * DAY;
  const delivered = (body) => {
    const fresh = refreshSignature(
      auth,
      { ...request, body },
      { now: later, url: RECEIVER, bodyChanged: body !== request.body },
    );
    return { body, headers: { ...request.headers, ...fresh }, url: RECEIVER, receivedAt: later };
  };

  test("a receiver's own check passes on a late delivery", () => {
    expect(passes(delivered(request.body))).toBe(true);
  });

  test("and after a transformation, unless only the provider can sign", () => {
    expect(passes(delivered(`${request.body} `))).toBe(!PUBLIC_KEY.includes(type));
  });
});

test("every event path is a valid field path", () => {
  const paths = Object.values(PROVIDERS).flatMap((row) =>
    [row.eventId ?? [], row.eventType].flat(),
  );
  expect(paths.filter((path) => !parseFieldPath(path))).toEqual([]);
});
