import type { Env } from "../env";
import type { BulkType } from "../model/schemas/recovery";
import { type EventKey, requestsAt } from "../store/records/find";
import { backfill } from "./backfill";
import { cancel, dismiss, eventId, retryEvents } from "./bulk-events";
import { isOfEvents } from "./bulk-filter";
import type { BulkKind } from "./bulk-kind";
import { erase, retryRequests } from "./bulk-requests";

export const BULK_KINDS: Record<BulkType, BulkKind> = {
  event_bulk_retry: retryEvents,
  event_bulk_cancel: cancel,
  event_bulk_dismiss: dismiss,
  request_bulk_retry: retryRequests,
  request_bulk_erase: erase,
  connection_backfill: backfill,
};

/** Null for a request that is no longer stored. */
export const idOfItem = async (env: Env, type: BulkType, key: EventKey): Promise<string | null> =>
  isOfEvents(type) ? eventId(key) : ((await requestsAt(env, [key]))[0]?.id ?? null);
