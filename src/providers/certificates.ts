// PayPal and AWS SNS sign with RSA, and name their certificate by URL. One certificate signs for
// all their customers, so the source's secret says whose webhooks these must be: it is PayPal's
// webhook id, or the ARN of the SNS topic.
import { Buffer } from "node:buffer";
import { verify, X509Certificate } from "node:crypto";
import { crc32 } from "node:zlib";
import type { HashName } from "../model/provider-table";
import type { ProviderClient } from "./provider-client";
import { providerUrl } from "./provider-hosts";
import { bodyJson, field, textField } from "./read";
import { type Inbound, MISMATCH, missingHeader, refused, VERIFIED, type Verdict } from "./types";

const PAYPAL_HEADERS = ["transmission-sig", "transmission-id", "transmission-time", "cert-url"];
const SNS_NOTIFICATION = ["Message", "MessageId", "Subject", "Timestamp", "TopicArn", "Type"];
const SNS_CONFIRMATION = [
  "Message",
  "MessageId",
  "SubscribeURL",
  "Timestamp",
  "Token",
  "TopicArn",
  "Type",
];

interface Signed {
  hash: HashName;
  /** Any one of these. */
  contents: string[];
  /** In base64. */
  signature: string;
}

export async function verifyPayPal(
  { headers, body }: Inbound,
  webhookIds: string[],
  client: ProviderClient,
): Promise<Verdict> {
  const missing = PAYPAL_HEADERS.find((name) => !headers[`paypal-${name}`]);
  if (missing) return missingHeader(`paypal-${missing}`);
  const [signature = "", id, time, named = ""] = PAYPAL_HEADERS.map((n) => headers[`paypal-${n}`]);
  const url = providerUrl("paypal-certificate", named);
  if (!url) return refused("The paypal-cert-url header does not name a certificate of PayPal's");
  const checksum = crc32(body);
  const contents = webhookIds.map((webhookId) => `${id}|${time}|${webhookId}|${checksum}`);
  return checkSignature(url, { hash: "sha256", contents, signature }, client);
}

export const topicsOf = (secret: string): string[] => secret.split(",").map((arn) => arn.trim());

export async function verifySns(
  inbound: Inbound,
  secrets: string[],
  client: ProviderClient,
): Promise<Verdict> {
  const json = bodyJson(inbound.body);
  const signature = textField(json, "Signature");
  if (!signature) return refused("The body has no Signature. Turn off raw message delivery");
  if (!secrets.flatMap(topicsOf).includes(textField(json, "TopicArn")))
    return refused("The TopicArn is not one of the source's topics");
  const url = providerUrl("sns-certificate", textField(json, "SigningCertURL"));
  if (!url) return refused("The SigningCertURL does not name a certificate of SNS");
  const version = textField(json, "SignatureVersion");
  if (version !== "1" && version !== "2") return refused("The SignatureVersion is not 1 or 2");
  const names = field(json, "Type") === "Notification" ? SNS_NOTIFICATION : SNS_CONFIRMATION;
  const present = names.filter((name) => (field(json, name) ?? null) !== null);
  // Anything but text would be signed as "", and could be changed at will.
  if (present.some((name) => typeof field(json, name) !== "string")) return MISMATCH;
  const content = present.map((name) => `${name}\n${textField(json, name)}\n`).join("");
  const hash = version === "1" ? "sha1" : "sha256";
  return checkSignature(url, { hash, contents: [content], signature }, client);
}

/** The certificate is trusted because it came over https from the provider's own host. */
async function checkSignature(
  url: string,
  { hash, contents, signature }: Signed,
  client: ProviderClient,
): Promise<Verdict> {
  const { ok, text } = await client.recall(url);
  if (!ok) return refused("The provider has no certificate at the URL that the request names");
  const { publicKey } = new X509Certificate(text);
  const signs = (content: string): boolean => {
    try {
      return verify(hash, Buffer.from(content), publicKey, Buffer.from(signature, "base64"));
    } catch {
      // workerd throws on a malformed signature, where Node answers false.
      return false;
    }
  };
  return contents.some(signs) ? VERIFIED : MISMATCH;
}
