import { createHash } from "node:crypto";
import { Refusal } from "../../model/refusal";
import type { Action } from "../../model/schemas/audit";
import { invalidInput } from "../../model/schemas/issues";
import { stringifyJson } from "../../model/syntax/json";
import {
  type Alongside,
  type IdempotencyKey,
  readIdempotencyKey,
  spendIdempotencyKey,
} from "../../store/idempotency";
import { logMade } from "../../store/settings/audit";
import { entryFor } from "../audit/actions";
import type { Call } from "../route";

type KeyedCall = Pick<Call, "env" | "request" | "url" | "caller" | "rawBody">;

const MAX_KEY_LENGTH = 255;

/** For the declaration of a route that uses `once`. */
export const ONCE_HEADERS = {
  "Idempotency-Key": "For 24 hours, a call with the same key gets the first answer again",
};

const hash = (...parts: unknown[]): string =>
  createHash("sha256").update(stringifyJson(parts)).digest("base64url");

export function idempotencyKeyOf({
  request,
  url,
  caller,
  rawBody,
}: KeyedCall): IdempotencyKey | null {
  const key = request.headers.get("idempotency-key");
  if (key === null) return null;
  if (key === "" || key.length > MAX_KEY_LENGTH)
    throw invalidInput("Idempotency-Key", `must have 1 to ${MAX_KEY_LENGTH} characters`);
  const path = url.pathname.replace(/^\/v1\//, "/");
  // The key salts the fingerprint, since a body can hold text that is to be erased.
  return { id: hash(caller.id, key), fingerprint: hash(key, path, rawBody) };
}

/**
 * Does `work` once per Idempotency-Key, and gives its result to every later call. `work` must
 * commit `alongside` with its change, which logs it as `action`. A call that is refused leaves its
 * key unspent.
 */
export async function once<Result>(
  call: Call,
  action: Action,
  work: (alongside: Alongside) => Promise<Result>,
): Promise<Result> {
  const key = idempotencyKeyOf(call);
  const log: Alongside = (result) => [logMade(entryFor(action, call), result)];
  if (!key) return work(log);
  const resultOf = (spent: { fingerprint: string; result: string }): Result => {
    if (spent.fingerprint === key.fingerprint) return JSON.parse(spent.result);
    const message = "This Idempotency-Key was used for a different call. Use a new one.";
    throw new Refusal(409, "idempotency_key_reused", message);
  };
  const before = await readIdempotencyKey(call.env.DB, key);
  if (before) return resultOf(before);
  try {
    return await work((result) => [...spendIdempotencyKey(key, result), ...log(result)]);
  } catch (error) {
    // Another call got there first, or the transaction committed and its answer was lost.
    const after = await readIdempotencyKey(call.env.DB, key);
    if (after) return resultOf(after);
    throw error;
  }
}
