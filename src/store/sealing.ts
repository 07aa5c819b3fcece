import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import type { Env } from "../env";
import { Refusal } from "../model/refusal";

type Keyring = Pick<Env, "FASTHOOK_ENCRYPTION_KEY">;
const IV_BYTES = 12;
const TAG_BYTES = 16;

const sha256 = (data: string | Buffer): Buffer => createHash("sha256").update(data).digest();

/** FASTHOOK_ENCRYPTION_KEY is a comma list: the first key seals, and every one opens. */
function keysOf(env: Keyring): { id: string; bytes: Buffer }[] {
  const texts = (env.FASTHOOK_ENCRYPTION_KEY ?? "").split(",").map((text) => text.trim());
  return texts.filter(Boolean).map((text) => {
    const bytes = sha256(text);
    return { id: sha256(bytes).toString("hex", 0, 4), bytes };
  });
}

/** What every value sealed under the current key starts with; null without a key. */
export function currentSealPrefix(env: Keyring): string | null {
  const [key] = keysOf(env);
  return key ? `${key.id}.` : null;
}

/** A JSON value as `<key id>.<base64 of IV, AES-256-GCM text and tag>`. */
export function seal(env: Keyring, value: unknown): string {
  const [key] = keysOf(env);
  if (!key) {
    throw new Refusal(
      409,
      "encryption_key_missing",
      "Secrets cannot be stored until FASTHOOK_ENCRYPTION_KEY is set.",
    );
  }
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv("aes-256-gcm", key.bytes, iv);
  const sealed = Buffer.concat([
    iv,
    cipher.update(JSON.stringify(value), "utf8"),
    cipher.final(),
    cipher.getAuthTag(),
  ]);
  return `${key.id}.${sealed.toString("base64")}`;
}

export function unseal<Value>(env: Keyring, sealed: string): Value {
  const [id, text = ""] = sealed.split(".");
  const key = keysOf(env).find((candidate) => candidate.id === id);
  if (!key) {
    const message =
      `A stored secret was sealed with key ${id}, ` +
      "which FASTHOOK_ENCRYPTION_KEY no longer lists. Add it back.";
    throw new Refusal(503, "encryption_key_missing", message);
  }
  const bytes = Buffer.from(text, "base64");
  const decipher = createDecipheriv("aes-256-gcm", key.bytes, bytes.subarray(0, IV_BYTES));
  decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
  return JSON.parse(
    Buffer.concat([
      decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)),
      decipher.final(),
    ]).toString(),
  );
}

export const unsealOrNull = <Value>(env: Keyring, sealed: string | null): Value | null =>
  sealed === null ? null : unseal<Value>(env, sealed);
