// An item is an event as JSON, for the destinations that do not get it as a request of its own.
import type { Env } from "../env";
import type { Dispatch, Outcome } from "../model/dispatch";
import { recordId, seqToMs } from "../model/ids";
import type { EventPayload } from "../model/job";
import { stringifyJson } from "../model/json";
import { describeMessage } from "../rules/envelope";
import { BodyGone, withMessage } from "../store/payloads";
import { deliveryIdOf, forwardedHeaders } from "./outbound";
import { loadJobPayloads, unprepared } from "./payloads";
import { MAX_LOAD } from "./scheduler/payload-window";

export interface Item {
  dispatch: Dispatch;
  json: string;
}

export type Skipped = Exclude<Outcome, { kind: "attempt" }>;

function itemJson(env: Env, dispatch: Dispatch, payload: EventPayload): Promise<string> {
  const { job } = dispatch;
  return withMessage(env, payload, (message) => {
    const { method, path, query, body, body_encoding } = describeMessage(message);
    return stringifyJson({
      event_id: recordId("evt", job.connectionId, job.seq),
      delivery_id: deliveryIdOf(dispatch),
      request_id: payload.request_id,
      connection_id: job.connectionId,
      attempt: job.attempts.length + 1,
      received_at: new Date(seqToMs(job.replay?.originSeq ?? job.requestSeq)).toISOString(),
      method,
      path,
      query,
      headers: forwardedHeaders(message.headers),
      body,
      body_encoding,
    });
  });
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
