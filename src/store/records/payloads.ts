import type { Env } from "../../env";
import type { EventPayload } from "../../model/rpc/job";
import type { Payload } from "../../model/rpc/log-entry";
import { UNROUTED } from "../../model/rpc/outcomes";
import type { Item } from "../chunks/chunk";
import { locate, onlyKeysOf, openGroup } from "../chunks/locate";
import { weightOf } from "../payloads";
import { retrying } from "./retrying";

/** A request's payload, or with `payload_seq` the output of those executions. */
export interface PayloadKey {
  /** The connection; for a request's payload its source will do. */
  owner: string;
  request_seq: number;
  payload_seq?: number;
  /** By default the last. */
  step?: number;
}

const LOAD_BYTES = 2 ** 21;
const LOAD_KEYS = 5000;

function payloadOf(
  item: Item<"requests" | "executions"> | undefined,
  step = -1,
): EventPayload | null {
  if (!item?.payload) return null;
  const { record } = item;
  const stored = JSON.parse(item.payload);
  const payload: Payload | null | undefined = "id" in record ? stored : stored.at(step);
  if (!payload) return null;
  const { head, body, size, object_key } = payload;
  return {
    request_id: "id" in record ? record.id : record.request_id,
    head,
    body,
    size,
    object_key,
  };
}

async function load(env: Env, keys: PayloadKey[], width: number): Promise<(EventPayload | null)[]> {
  const payloads = keys.map((key): EventPayload | null | undefined =>
    key.payload_seq === UNROUTED ? null : undefined,
  );
  const wanted = keys.flatMap((key, position) =>
    payloads[position] === null ? [] : { ...key, position },
  );
  const collectionOf = ({ payload_seq }: PayloadKey) =>
    payload_seq === undefined ? "requests" : "executions";
  // The collection of the first key comes first, so that there is always at least one to give.
  for (const [collection, own] of Map.groupBy(wanted, collectionOf)) {
    const located = own.map(({ owner, request_seq, payload_seq }) => ({
      owner,
      seq: payload_seq ?? request_seq,
    }));
    const { value } = await locate(env, collection, located, {
      payloads: true,
      requestSeqs: own.map((key) => key.request_seq),
    }).next();
    let bytes = 0;
    for (const group of value?.groups ?? []) {
      if (bytes > LOAD_BYTES) break;
      const reading = { payloads: true, wants: onlyKeysOf(group, located), width };
      const items = await openGroup<typeof collection>(env, group, reading);
      for (const at of group.positions.sort((a: number, b: number) => a - b)) {
        if (bytes > 2 * LOAD_BYTES) break;
        const { position, step } = own[at] as (typeof own)[number];
        const payload = payloadOf(items.get(located[at]?.seq as number), step);
        payloads[position] = payload;
        bytes += payload ? weightOf(payload) : 0;
      }
    }
  }
  const missing = payloads.indexOf(undefined);
  return payloads.slice(0, missing < 0 ? undefined : missing) as (EventPayload | null)[];
}

/**
 * The payloads of the first keys, a few MiB and at least one, with null for those that are gone.
 */
export const loadPayloads = (
  env: Env,
  keys: PayloadKey[],
  width = 1,
): Promise<(EventPayload | null)[]> =>
  retrying(env, () => load(env, keys.slice(0, LOAD_KEYS), width));

/** Every key's payload, a run at a time. */
export async function* payloadRuns(
  env: Env,
  keys: PayloadKey[],
): AsyncGenerator<(EventPayload | null)[]> {
  for (let done = 0; done < keys.length;) {
    const payloads = await loadPayloads(env, keys.slice(done, done + LOAD_KEYS), 2);
    done += payloads.length;
    yield payloads;
  }
}
