import { Buffer } from "node:buffer";
import type { Message } from "../model/message";
import { isJsonObject } from "../model/syntax/json";
import { safeEqual } from "./hmac";
import { bodyJson, editJson, header, listField, textField } from "./read";
import { missingHeader, refused, VERIFIED, type Verdict } from "./types";

function isOneOf(given: string, secrets: string[]): boolean {
  return secrets.some((secret) => safeEqual(given, secret));
}

export function verifyHeaderToken(name: string, message: Message, secrets: string[]): Verdict {
  const given = header(message.headers, name);
  if (!given) return missingHeader(name);
  return isOneOf(given, secrets) ? VERIFIED : refused(`The ${name} header has the wrong value`);
}

export function verifyBasic(username: string, message: Message, passwords: string[]): Verdict {
  const encoded = /^basic +(\S+)$/i.exec(message.headers.authorization ?? "")?.[1];
  if (!encoded) return refused("The request has no Basic credentials");
  const accepted = passwords.map((password) => `${username}:${password}`);
  return isOneOf(Buffer.from(encoded, "base64").toString(), accepted)
    ? VERIFIED
    : refused("The username or password is wrong");
}

export function basicCredentials(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
}

/** Microsoft Graph repeats the secret in every notification of a batch. */
export function verifyClientState(message: Message, secrets: string[]): Verdict {
  const items = listField(bodyJson(message.body), "value");
  if (items.length === 0) return refused("The body is not JSON with notifications in value");
  const genuine = items.every((item) => isOneOf(textField(item, "clientState"), secrets));
  return genuine ? VERIFIED : refused("A notification's clientState is missing or wrong");
}

export function withClientState(message: Message, secret: string): Message {
  const body = editJson(message.body, (json) => {
    const items = listField(json, "value");
    if (items.length === 0 || !items.every(isJsonObject))
      throw new Error('A Microsoft Graph webhook looks like {"value": [{…}]}');
    for (const item of items) item.clientState = secret;
  });
  return { ...message, body };
}
