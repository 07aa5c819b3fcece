import { createHash } from "node:crypto";
import type { HeaderMap, Message } from "../model/message";
import type { HmacScheme } from "../model/provider-table";
import { signatures } from "./hmac";
import type { Signing } from "./types";

/**
 * Remakes the older signature that came with the message, for receivers that still check that one.
 */
export function legacySignature(
  scheme: HmacScheme,
  message: Message,
  { secret, url }: Signing,
): HeaderMap {
  const { headers, body } = message;
  if (scheme.legacy === "hub-sha1" && headers["x-hub-signature"]) {
    return {
      "x-hub-signature": `sha1=${signatures({ ...scheme, hash: "sha1" }, [secret], [body])[0]}`,
    };
  }
  if (scheme.legacy === "hubspot" && headers["x-hubspot-signature"]) {
    const request = headers["x-hubspot-signature-version"] === "v2" ? message.method + url : "";
    return {
      "x-hubspot-signature": createHash("sha256")
        .update(secret + request)
        .update(body)
        .digest("hex"),
    };
  }
  return {};
}
