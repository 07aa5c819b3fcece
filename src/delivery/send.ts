import type { Env } from "../env";
import { logError } from "../log";
import type { Body } from "../model/message";
import { REDACTED } from "../model/settings";
import { BodyGone, headOf, inlineBody, openBody, withMessage } from "../store/payloads";
import type { Deadlines } from "./deadlines";
import type { Attempt, Dispatch, Outcome, Target } from "./dispatch";
import { needsSigning, type Outbound, outboundOf, sign } from "./outbound";

export const REPLY_BYTES = 16 * 1024;

export interface Answer {
  status: number;
  retryAfter: string | null;
  body: string;
}

/** Carries one request. It throws if there is no answer, and stops when `signal` aborts. */
export type Transport = (
  outbound: Outbound,
  body: Body | ReadableStream | null,
  signal: AbortSignal,
) => Promise<Answer>;

/** Thrown by a transport that did not get as far as sending. */
export class NotSent extends Error {}

/** Makes one attempt. Never throws. */
export async function send(
  env: Env,
  target: Target,
  dispatch: Dispatch,
  transport: Transport,
  deadlines: Deadlines,
): Promise<Outcome> {
  let request: Awaited<ReturnType<typeof prepare>>;
  try {
    request = await prepare(env, target, dispatch);
  } catch (error) {
    if (error instanceof BodyGone) return { kind: "gone" };
    logError("delivery.not_prepared", error, { connection_id: dispatch.job.connectionId });
    return { kind: "unsent" };
  }

  const { config, credentials } = target;
  const { outbound, body } = request;
  const startedAt = Date.now();
  const attempt = (
    status: number | null,
    error: Attempt["error"],
    text: string,
    retryAfter: string | null = null,
  ): Attempt => ({
    kind: "attempt",
    status,
    error,
    latency: Date.now() - startedAt,
    method: outbound.method,
    url: outbound.url,
    body: credentials.secrets.reduce((kept, secret) => kept.replaceAll(secret, REDACTED), text),
    retryAfter,
  });
  if (credentials.failure) return attempt(null, "CONNECTION_FAILED", credentials.failure);
  const deadline = deadlines.start(config.timeout);
  if (!deadline) return { kind: "unsent" };
  try {
    const answer = await transport(outbound, body, deadline.signal);
    const succeeded = answer.status >= 200 && answer.status < 300;
    return attempt(
      answer.status,
      succeeded ? null : "BAD_RESPONSE",
      answer.body,
      answer.retryAfter,
    );
  } catch (error) {
    if (deadline.passed) return attempt(null, "TIMEOUT", `No answer within ${config.timeout} ms`);
    if (deadline.signal.aborted || error instanceof NotSent) return { kind: "unsent" };
    return attempt(null, "CONNECTION_FAILED", (error as Error).message.slice(0, 500));
  } finally {
    deadlines.finish(deadline);
  }
}

/** A large body is streamed from R2, so that a slow receiver holds no memory. */
async function prepare(
  env: Env,
  target: Target,
  dispatch: Dispatch,
): Promise<{ outbound: Outbound; body: Body | ReadableStream | null }> {
  const { parcel } = dispatch;
  if (!parcel) throw new BodyGone();
  const head = headOf(parcel);
  const outbound = outboundOf(target, dispatch, head);
  const signed = (body: Body): Body => {
    if (needsSigning(target, dispatch, head)) sign(outbound, target, dispatch, head, body);
    return body;
  };
  if (outbound.method === "GET" || outbound.method === "HEAD") {
    signed("");
    return { outbound, body: null };
  }
  if (parcel.body !== null) return { outbound, body: signed(inlineBody(env, head, parcel.body)) };
  if (head.secret)
    return { outbound, body: await withMessage(env, parcel, ({ body }) => signed(body)) };
  if (needsSigning(target, dispatch, head))
    await withMessage(env, parcel, ({ body }) => void signed(body));
  return { outbound, body: (await openBody(env, parcel)).body };
}
