// An item is an event as JSON, for the destinations that do not get it as a request of its own.
import type { Env } from "../env";
import type { Dispatch, Outcome } from "../model/rpc/dispatch";
import type { EventPayload } from "../model/rpc/job";
import { declareUtf8 } from "../model/syntax/content-type";
import { recordId, seqToMs } from "../model/syntax/ids";
import { type JsonObject, stringifyJson } from "../model/syntax/json";
import { describeMessage, type MessageDescription } from "../rules/envelope";
import { BodyGone, headOf, withMessage } from "../store/payloads";
import { deliveryIdOf, forwardedHeaders } from "./forwarded";
import { loadJobPayloads, unprepared } from "./payloads";
import { MAX_LOAD } from "./scheduler/payload-window";

export interface Item {
  dispatch: Dispatch;
  json: string;
}

export type Skipped = Exclude<Outcome, { kind: "attempt" }>;

function itemOf(
  dispatch: Dispatch,
  payload: EventPayload,
  message: MessageDescription,
): JsonObject {
  const { job } = dispatch;
  const { method, path, query, body, body_encoding } = message;
  const headers = forwardedHeaders(message.headers);
  // The body is given as rules see it. Only bytes that could not be read are still compressed.
  if (body_encoding === null) {
    delete headers["content-encoding"];
    declareUtf8(headers);
  }
  return {
    event_id: recordId("evt", job.connectionId, job.seq),
    delivery_id: deliveryIdOf(dispatch),
    request_id: payload.request_id,
    connection_id: job.connectionId,
    attempt: job.attempts.length + 1,
    received_at: new Date(seqToMs(job.replay?.originSeq ?? job.requestSeq)).toISOString(),
    method,
    path,
    query,
    headers,
    body,
    body_encoding,
  };
}

const itemJson = (env: Env, dispatch: Dispatch, payload: EventPayload): Promise<string> =>
  withMessage(env, payload, (message) =>
    stringifyJson(itemOf(dispatch, payload, describeMessage(message))),
  );

/** An item that would be larger goes without its body, and says where in the API that is. */
export async function itemWithin(env: Env, dispatch: Dispatch, maxBytes: number): Promise<string> {
  const { payload } = dispatch;
  if (!payload) throw new BodyGone();
  const fits = (json: string): boolean => Buffer.byteLength(json) <= maxBytes;
  const whole = payload.size <= maxBytes && (await itemJson(env, dispatch, payload));
  if (whole && fits(whole)) return whole;
  const head = headOf(payload);
  const item = itemOf(dispatch, payload, describeMessage({ ...head, body: "" }));
  const rest = {
    ...item,
    headers: forwardedHeaders(head.headers),
    body: null,
    body_omitted: true,
    body_url: `/v1/events/${item.event_id}/raw_body`,
  };
  const json = stringifyJson(rest);
  return fits(json) ? json : stringifyJson({ ...rest, path: null, query: null, headers: null });
}

/**
 * The items of the first jobs, up to `maxBytes` but at least one, and why the others have none.
 * Nothing follows a job that is held back, so the jobs of an order key stay in order. Never throws.
 */
export async function collectItems(
  env: Env,
  dispatches: Dispatch[],
  maxBytes: number,
): Promise<{ items: Item[]; skipped: Map<Dispatch, Skipped> }> {
  const items: Item[] = [];
  const skipped = new Map<Dispatch, Skipped>();
  let [bytes, isFull] = [1, false];
  for (const [place, dispatch] of dispatches.entries()) {
    if (isFull) {
      skipped.set(dispatch, { kind: "returned" });
      continue;
    }
    try {
      if (dispatch.payload === undefined) await loadMissing(env, dispatches.slice(place));
      if (!dispatch.payload) throw new BodyGone();
      const json = await itemJson(env, dispatch, dispatch.payload);
      bytes += Buffer.byteLength(json) + 1;
      isFull = items.length > 0 && bytes > maxBytes;
      if (isFull) skipped.set(dispatch, { kind: "returned" });
      else items.push({ dispatch, json });
    } catch (error) {
      const outcome = unprepared(error, dispatch.job, dispatch.payload);
      skipped.set(dispatch, outcome);
      isFull = outcome.kind === "unsent";
    }
  }
  return { items, skipped };
}

async function loadMissing(env: Env, dispatches: Dispatch[]): Promise<void> {
  const missing = dispatches.filter(({ payload }) => payload === undefined).slice(0, MAX_LOAD);
  const jobs = missing.map(({ job }) => job);
  for (const [place, payload] of (await loadJobPayloads(env, jobs)).entries())
    (missing[place] as Dispatch).payload = payload;
}
