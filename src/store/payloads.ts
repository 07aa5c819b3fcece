import type { Env } from "../env";
import type { Body, Message, MessageHead } from "../model/message";
import type { Payload } from "../model/rpc/log-entry";
import { base64Of, bodyOfBase64, bodyOfBytes } from "../rules/body";
import { isolateMemory } from "../runtime/memory-budget";
import { seal, unseal } from "./sealing";

/** Larger bodies go to R2. */
export const INLINE_BYTES = 128 * 1024;

/** What is known of a message besides its bytes. */
export interface Marks {
  /** The source verified it. Nothing else is ever signed with a provider's secret. */
  verified?: true;
  /** A transformation changed the body. */
  rewritten?: true;
  /** How often it has been through a gateway before. */
  hops?: number;
  /** The body holds a credential, and is sealed. */
  secret?: true;
  /** A rejected request's credential headers, sealed, for a replay. */
  credentials?: string;
}

export interface StoredHead extends MessageHead, Marks {
  form?: "base64" | "omitted";
}

export type { Payload };

export const headOf = (payload: Payload): StoredHead => JSON.parse(payload.head);

export const marksOf = ({ verified, rewritten, hops, secret }: StoredHead): Marks => ({
  verified,
  rewritten,
  hops,
  secret,
});

/** About what a payload takes in memory or in a D1 call. */
export const weightOf = ({ head, body, size }: Payload): number =>
  head.length + (body === null ? 0 : size) + 200;

export const weightOfAll = (payloads: Payload[]): number =>
  payloads.reduce((sum, payload) => sum + weightOf(payload), 0);

export const bodyKey = (name: string): string => `bodies/${name}`;

/**
 * A large body is written to R2 under `key` first, so a row never refers to a body that is not
 * there.
 */
export async function storePayload(
  env: Env,
  key: string,
  head: StoredHead,
  body: Body,
): Promise<Payload> {
  const size = Buffer.byteLength(body);
  const content = head.secret ? seal(env, base64Of(body)) : body;
  if (size > INLINE_BYTES) {
    await env.BUCKET.put(key, content);
    return { head: JSON.stringify(head), body: null, size, object_key: key };
  }
  // SQLite's text functions stop at a NUL.
  if (typeof content === "string" && !content.includes("\0")) {
    return { head: JSON.stringify(head), body: content, size, object_key: null };
  }
  return {
    head: JSON.stringify({ ...head, form: "base64" }),
    body: base64Of(content),
    size,
    object_key: null,
  };
}

export function inlineBody(env: Env, head: StoredHead, text: string): Body {
  if (head.secret) return bodyOfBase64(unseal<string>(env, text));
  return head.form === "base64" ? bodyOfBase64(text) : text;
}

/** Its bytes, its text and what is parsed from it: a large body takes a multiple of its size. */
export const COPIES = 3;
export const ROOM_PATIENCE_MS = 20_000;

export class BodyGone extends Error {}

/**
 * Has a message in memory for as long as `use` runs. Throws BodyGone if R2 no longer has its body.
 */
export async function withMessage<Result>(
  env: Env,
  payload: Payload,
  use: (message: Message, head: StoredHead) => Result | Promise<Result>,
): Promise<Result> {
  const head = headOf(payload);
  const { method, path, query, headers } = head;
  if (payload.body !== null)
    return use({ method, path, query, headers, body: inlineBody(env, head, payload.body) }, head);
  return isolateMemory.use(payload.size * COPIES, ROOM_PATIENCE_MS, async () => {
    const object = await openBody(env, payload);
    const body = head.secret
      ? inlineBody(env, head, await object.text())
      : bodyOfBytes(await object.bytes());
    return use({ method, path, query, headers, body }, head);
  });
}

export async function openBody(env: Env, { object_key }: Payload): Promise<R2ObjectBody> {
  const object = await env.BUCKET.get(object_key as string);
  if (!object) throw new BodyGone("The body is no longer stored");
  return object;
}
