// The kinds of auth that sign each request: an HMAC of the body, and AWS Signature Version 4.
import { createHmac } from "node:crypto";
import { AwsV4Signer } from "aws4fetch";
import type { Body } from "../model/message";
import type { Target } from "../model/rpc/dispatch";
import { sha256 } from "../rules/hash";
import type { Outbound } from "./kinds/kind";

const AWS_BODY_HASH = "x-amz-content-sha256";

/** The part that needs the body, and is done while that is in memory. */
export function signBody(
  { credentials: { signer } }: Target,
  { headers }: Outbound,
  body: Body,
): void {
  if (signer?.type === "AWS_SIGNATURE") headers[AWS_BODY_HASH] = sha256(body, "hex");
  else if (signer) {
    const signature = createHmac(signer.algorithm, signer.secret).update(body);
    headers[signer.header_name.toLowerCase()] = signature.digest(signer.encoding);
  }
}

/** Follows `signBody`, once the headers are final. */
export async function signForAws(
  { credentials: { signer } }: Target,
  outbound: Outbound,
): Promise<void> {
  if (signer?.type !== "AWS_SIGNATURE") return;
  // Others may be changed on the way, and AWS asks only for its own.
  const own = Object.entries(outbound.headers).filter(([name]) => name.startsWith("x-amz-"));
  const { headers } = await new AwsV4Signer({
    method: outbound.method,
    url: outbound.url,
    headers: own,
    accessKeyId: signer.access_key_id,
    secretAccessKey: signer.secret_access_key,
    region: signer.region,
    service: signer.service,
  }).sign();
  Object.assign(outbound.headers, Object.fromEntries(headers));
}

/** Headers such as X-Amz-Target tell AWS what to do, so a sender's must not get our signature. */
export const instructsAws = (header: string): boolean =>
  header.startsWith("x-amz-") && !header.startsWith("x-amz-sns-");
