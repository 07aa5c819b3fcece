// Runs a bulk operation in shifts, each of which leaves a ticket for the next. A shift that throws
// or dies leaves none, so upkeep finds the operation at a standstill and counts a stall. Each stall
// quarters the step, until one item is tried alone; if that stalls too, the item has failed. When
// several items in a row have failed like that, the fault is not theirs, and the operation fails.
import type { Env } from "../env";
import { describeError, logError, logEvent } from "../log";
import { Refusal } from "../model/refusal";
import { pauseForOthers } from "../runtime/waiting";
import {
  claimOperation,
  commitStep,
  finishOperation,
  type ItemKey,
  nextItems,
  noteError,
  type OperationRow,
  planAgain,
  readOperation,
  takeStalled,
} from "../store/bulk-operations";
import { isConverting } from "../store/format1/convert";
import type { EventKey } from "../store/records/find";
import { isOfEvents, withdrawnBy } from "./bulk-filter";
import { BULK_KINDS, idOfItem } from "./bulk-kinds";
import { plan } from "./bulk-plan";
import { awaitRouting } from "./catch-up";
import { anyReplayWaits } from "./replay-counts";

const SHIFT_MS = 2000;
/** A step on events takes dozens of D1 calls; one on requests can take hundreds. */
const STEPS_PER_SHIFT = { events: 8, requests: 2 };
const STALLED_AFTER_MS = 5000;
/** With so many stalls a step is down to one item, which has been tried alone. */
const FAIL_ITEM_AT = 6;
const FAIL_OPERATION_AT = FAIL_ITEM_AT + 3;
const NO_CAUSE = "It ran out of memory or time, again and again.";

const keyOf = ([owner, seq, origin_seq]: ItemKey): EventKey => ({ owner, seq, origin_seq });

/** Returns the operation as it now is, or null if it was cancelled or someone else did the step. */
async function runStep(env: Env, operation: OperationRow): Promise<OperationRow | null> {
  const items = await nextItems(env.DB, operation);
  if (!items) return null;
  const { sliceItems, step } = BULK_KINDS[operation.type];
  const size = Math.ceil(sliceItems / 4 ** operation.stalls);
  const keys = items.slice(0, size).map(keyOf);
  const result = await step(env, operation, keys);
  const progress = { taken: keys.length, rest: items.slice(size), stalls: afterSuccess(operation) };
  await awaitRouting(env, result.connectionIds ?? []);
  return commitStep(env.DB, operation, progress, result);
}

/** Steps grow back one stall at a time, in case the item that broke them is still ahead. */
const afterSuccess = ({ stalls }: OperationRow): number =>
  Math.max(0, Math.min(stalls, FAIL_ITEM_AT) - 1);

/** Counts the first item as failed. The stalls stay, so that the next item is tried alone too. */
async function failFirstItem(env: Env, operation: OperationRow): Promise<OperationRow | null> {
  const [key, ...rest] = (await nextItems(env.DB, operation)) ?? [];
  if (!key) return operation;
  const id = await idOfItem(env, operation.type, keyOf(key));
  const failures = [{ id, message: operation.last_error ?? NO_CAUSE }];
  const progress = { taken: 1, rest, stalls: operation.stalls };
  return commitStep(env.DB, operation, progress, { done: 0, failures });
}

/** Returns whether there is more to do. */
async function runShift(
  env: Env,
  start: OperationRow,
  isFirstItemAtFault: boolean,
): Promise<boolean> {
  if (start.status === "PLANNED") return Boolean(await plan(env, start));
  const deadline = Date.now() + SHIFT_MS;
  let left = STEPS_PER_SHIFT[isOfEvents(start.type) ? "events" : "requests"];
  let operation = await claimOperation(env.DB, start.id);
  if (operation && isFirstItemAtFault) operation = await failFirstItem(env, operation);
  if (!operation) return false;
  while (operation.done_slices < operation.planned_slices) {
    if (left-- === 0 || Date.now() >= deadline) return true;
    operation = await runStep(env, operation);
    if (!operation) return false;
    await pauseForOthers();
  }
  // Replays that were being routed or sent are withdrawn in another round.
  const withdrawn = withdrawnBy(operation);
  if (withdrawn && (await anyReplayWaits(env, withdrawn))) {
    await planAgain(env.DB, operation);
    return false;
  }
  await finishOperation(env.DB, start.id, "COMPLETED");
  const { done_count: done, failed_count: failed } = operation;
  logEvent("bulk.completed", { operation_id: start.id, done, failed });
  return false;
}

async function giveUp(env: Env, id: string, cause: string): Promise<void> {
  await finishOperation(env.DB, id, "FAILED", cause);
  logEvent("bulk.failed", { operation_id: id });
}

/** Works on an operation for one shift. While records are being converted, it has to wait. */
export async function runOperation(env: Env, id: string, hasStalled = false): Promise<void> {
  const operation = await readOperation(env.DB, id);
  if (!operation || operation.finished_at !== null) return;
  if (await isConverting(env.DB)) return;
  const { stalls, last_error } = operation;
  if (stalls >= FAIL_OPERATION_AT) return giveUp(env, id, last_error ?? NO_CAUSE);
  try {
    if (!(await runShift(env, operation, hasStalled && stalls >= FAIL_ITEM_AT))) return;
  } catch (error) {
    logError("bulk.interrupted", error, { operation_id: id });
    const cause = error instanceof Refusal ? error.message : describeError(error);
    const isForGood = error instanceof Refusal && error.status < 500;
    return isForGood ? giveUp(env, id, cause) : noteError(env.DB, id, cause);
  }
  await env.WORK.send({ type: "bulk", operationId: id });
}

/** Takes up one operation that has lost its ticket, or whose last shift broke off. */
export async function resumeStalledOperation(env: Env): Promise<{ againInMs: 0 } | undefined> {
  if (await isConverting(env.DB)) return undefined;
  const id = await takeStalled(env.DB, STALLED_AFTER_MS);
  if (!id) return undefined;
  await runOperation(env, id, true);
  // There may be others.
  return { againInMs: 0 };
}
