// Makes one request, for one job or a batch, and turns whatever happens into each job's outcome.
import type { Attempt, Dispatch, Outcome, Report } from "../model/rpc/dispatch";
import { REDACTED } from "../model/settings";
import type { Deadlines } from "./deadlines";
import { collectItems } from "./item";
import { KINDS } from "./kinds";
import { NotSent, type PreparedRequest, type SendContext } from "./kinds/kind";
import { unprepared } from "./payloads";

/** Each event of a batch records the reply, so together they keep about this much of it. */
const BATCH_REPLY_CHARS = 64_000;

/** Never throws. */
export async function send(
  context: SendContext,
  dispatches: Dispatch[],
  deadlines: Deadlines,
): Promise<Report[]> {
  const { env, target } = context;
  const kind = KINDS[target.type];
  const batching = kind.batching?.(target.config);
  const first = dispatches[0] as Dispatch;
  const batch = batching && (await collectItems(env, dispatches, batching.max_bytes));
  let outcome: Outcome = { kind: "returned" };
  try {
    const request = batch
      ? batch.items.length > 0 && (await kind.prepareBatch?.(context, batch.items))
      : await kind.prepare?.(context, first);
    if (request) outcome = await attempt(context, request, deadlines);
  } catch (error) {
    outcome = unprepared(error, first.job, first.payload);
  }
  if (batch && outcome.kind === "attempt")
    outcome.body = outcome.body.slice(0, Math.max(200, BATCH_REPLY_CHARS / batch.items.length));
  return dispatches.map((dispatch) => {
    const { attemptSeq, job } = dispatch;
    return { attemptSeq, job, outcome: batch?.skipped.get(dispatch) ?? outcome };
  });
}

async function attempt(
  { target: { config, credentials } }: SendContext,
  request: PreparedRequest,
  deadlines: Deadlines,
): Promise<Outcome> {
  const startedAt = Date.now();
  const ended = (
    status: number | null,
    error: Attempt["error"],
    text: string,
    retryAfter: string | null = null,
  ): Attempt => ({
    kind: "attempt",
    status,
    error,
    latency: Date.now() - startedAt,
    method: request.method,
    url: request.url,
    body: credentials.secrets.reduce((kept, secret) => kept.replaceAll(secret, REDACTED), text),
    retryAfter,
  });
  if (credentials.failure) return ended(null, "CONNECTION_FAILED", credentials.failure);
  const deadline = deadlines.start(config.timeout);
  if (!deadline) return { kind: "unsent" };
  try {
    const { status, body, retryAfter } = await request.send(deadline.signal);
    return ended(status, status >= 200 && status < 300 ? null : "BAD_RESPONSE", body, retryAfter);
  } catch (error) {
    if (deadline.passed) return ended(null, "TIMEOUT", `No answer within ${config.timeout} ms`);
    if (deadline.signal.aborted || error instanceof NotSent) return { kind: "unsent" };
    return ended(null, "CONNECTION_FAILED", (error as Error).message.slice(0, 500));
  } finally {
    deadlines.finish(deadline);
  }
}
