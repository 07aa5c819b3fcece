// Senders whose public keys the gateway fetches, written out from their documentation. A fetcher
// stands in for their servers, so nothing leaves the test.
import { Buffer } from "node:buffer";
import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { ProviderClient } from "../../../src/providers/provider-client";
import { authFor, inbound, NOW, SOURCE_URL } from "./senders.js";

export const TOPIC = "arn:aws:sns:eu-west-1:123456789012:orders";
export const ACCOUNT = "push@project.iam.gserviceaccount.com";
export const SNS = "https://sns.eu-west-1.amazonaws.com";
export const PAYPAL_CERTIFICATE = "https://api.paypal.com/v1/notifications/certs/CERT-1-a";
export const SNS_CERTIFICATE = `${SNS}/SimpleNotificationService-0a1b.pem`;
export const SUBSCRIBE_URL = `${SNS}/?Action=ConfirmSubscription&TopicArn=${TOPIC}&Token=1`;

export const rsa = generateKeyPairSync("rsa", { modulusLength: 2048 });
export const ec = generateKeyPairSync("ec", { namedCurve: "prime256v1" });
const signed = (hash, text, key = rsa.privateKey) =>
  Buffer.from(sign(hash, Buffer.from(text), key));

function der(tag, ...parts) {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = content;
  const size = length < 128 ? [length] : length < 256 ? [129, length] : [130, length >> 8, length];
  return Buffer.concat([Buffer.from([tag, ...size]), content]);
}

/** A self-signed X.509 certificate of the RSA key. */
export const CERTIFICATE = (() => {
  const algorithm = Buffer.from("300d06092a864886f70d01010b0500", "hex");
  const name = der(48, der(49, der(48, [6, 3, 85, 4, 3], der(12, "test"))));
  const validity = der(48, der(23, "200101000000Z"), der(23, "400101000000Z"));
  const key = rsa.publicKey.export({ format: "der", type: "spki" });
  const fields = der(48, [2, 1, 1], algorithm, name, validity, name, key);
  const whole = der(48, fields, algorithm, der(3, [0], signed("sha256", fields)));
  const lines = whole.toString("base64").replace(/.{1,64}/g, "$&\n");
  return `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`;
})();

export function jwt(header, claims, signer) {
  const part = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const content = `${part(header)}.${part(claims)}`;
  return `${content}.${Buffer.from(signer(content)).toString("base64url")}`;
}

export function paypal(changes) {
  const [id, time] = ["6e3b26a0-9287-11e7", "2027-01-15T08:00:00Z"];
  // CRC-32's check value, which is past 2^31 and so shows that it is read as unsigned.
  const [body, checksum] = ["123456789", 0xcbf43926];
  const headers = {
    "paypal-transmission-sig": signed("sha256", `${id}|${time}|WH1|${checksum}`).toString("base64"),
    "paypal-transmission-id": id,
    "paypal-transmission-time": time,
    "paypal-cert-url": PAYPAL_CERTIFICATE,
    ...changes,
  };
  return inbound({ body, headers });
}

export function sns(changes, SignatureVersion = "1") {
  const fields = {
    Type: "Notification",
    MessageId: "m-1",
    TopicArn: TOPIC,
    Message: '{"note":"é€😀"}',
    Timestamp: "2027-01-15T08:00:00.000Z",
    ...changes,
  };
  const lines = Object.keys(fields)
    .sort()
    .map((name) => (fields[name] === null ? "" : `${name}\n${fields[name]}\n`));
  const signature = signed(SignatureVersion === "1" ? "sha1" : "sha256", lines.join(""));
  const proof = { SignatureVersion, Signature: signature.toString("base64") };
  return inbound({
    headers: { "x-amz-sns-message-type": fields.Type },
    body: JSON.stringify({ ...fields, ...proof, SigningCertURL: SNS_CERTIFICATE }),
  });
}

export const snsConfirmation = (SubscribeURL = SUBSCRIBE_URL) =>
  sns({ Type: "SubscriptionConfirmation", Token: "1", SubscribeURL });

export function google(changes, kid = "g1", now = NOW) {
  const iat = Math.floor(now / 1000);
  const claims = { iss: "https://accounts.google.com", aud: SOURCE_URL, iat, exp: iat + 3600 };
  const token = jwt(
    { alg: "RS256", kid, typ: "JWT" },
    { ...claims, email: ACCOUNT, email_verified: true, ...changes },
    (content) => signed("sha256", content),
  );
  return inbound({ headers: { authorization: `Bearer ${token}` }, receivedAt: now });
}

export function plaid(kid = "p1", now = NOW) {
  const { body } = inbound();
  const token = jwt(
    { alg: "ES256", kid, typ: "JWT" },
    { iat: now / 1000, request_body_sha256: createHash("sha256").update(body).digest("hex") },
    (content) =>
      sign("sha256", Buffer.from(content), {
        key: ec.privateKey.export({ format: "pem", type: "pkcs8" }),
        dsaEncoding: "ieee-p1363",
      }),
  );
  return inbound({ headers: { "plaid-verification": token } });
}

export const FETCHING_SENDERS = {
  AWS_SNS: [authFor("AWS_SNS", TOPIC), sns],
  GOOGLE_PUBSUB: [authFor("GOOGLE_PUBSUB", ACCOUNT), google],
  PAYPAL: [authFor("PAYPAL", "WH1"), paypal],
  PLAID: [authFor("PLAID", "s3cret", { client_id: "c1" }), plaid],
};

const jwk = ({ publicKey }, more) => ({ ...publicKey.export({ format: "jwk" }), ...more });

function plaidKey({ client_id, secret, key_id }) {
  if (client_id !== "c1" || secret !== "s3cret")
    return Response.json({ error_code: "INVALID_API_KEYS" }, { status: 400 });
  const expired_at = key_id === "p1" ? null : NOW / 1000 - 1;
  return Response.json({ key: jwk(ec, { alg: "ES256", use: "sig", kid: key_id, expired_at }) });
}

export function providerServers(url, { body }) {
  if (url === PAYPAL_CERTIFICATE || url === SNS_CERTIFICATE) return new Response(CERTIFICATE);
  if (url === SUBSCRIBE_URL) return new Response("<ConfirmSubscriptionResponse/>");
  if (url === "https://www.googleapis.com/oauth2/v3/certs")
    return Response.json({ keys: [jwk(rsa, { alg: "RS256", use: "sig", kid: "g1" })] });
  if (url.endsWith(".plaid.com/webhook_verification_key/get")) return plaidKey(JSON.parse(body));
  return new Response("", { status: 404 });
}

/** `asked` lists the URLs that were fetched. */
export function clientOf(servers = providerServers) {
  const asked = [];
  const client = new ProviderClient(async (url, init) => {
    asked.push(url);
    if (init.redirect !== "manual") throw new Error("A redirect would be followed");
    return servers(url, init);
  });
  return Object.assign(client, { asked });
}
