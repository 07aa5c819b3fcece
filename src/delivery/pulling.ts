// A PULL destination's side of a pull.
import type { PullRequest } from "../model/rpc/delivery-calls";
import type { Dispatch } from "../model/rpc/dispatch";
import { randomText } from "../model/syntax/ids";
import type { Dispatcher } from "./dispatcher";

/** Even a pull that does not wait for events waits for the payloads of those that are there. */
const LOAD_PATIENCE_MS = 5000;

export async function pull(
  dispatcher: Dispatcher,
  { limit, leaseMs, waitMs }: PullRequest,
): Promise<{ pullId: string; dispatches: Dispatch[] }> {
  const { scheduler, preparer, listeners } = dispatcher;
  const [pullId, startedAt] = [randomText(16), Date.now()];
  for (;;) {
    dispatcher.schedule();
    const mayPull = dispatcher.isRunning && dispatcher.kind.sentBy === "consumer";
    const dispatches = mayPull ? scheduler.pull(pullId, limit, leaseMs) : [];
    const patienceMs = Math.max(waitMs, preparer.isCalling ? LOAD_PATIENCE_MS : 0);
    const leftMs = startedAt + patienceMs - Date.now();
    if (dispatches.length > 0) dispatcher.schedule();
    if (dispatches.length > 0 || leftMs <= 0 || !mayPull) return { pullId, dispatches };
    const { promise, resolve } = Promise.withResolvers<void>();
    const isLoadAwaited = waitMs < patienceMs;
    const listener = (): void => {
      if (scheduler.hasJobToGrant || (isLoadAwaited && !preparer.isCalling)) resolve();
    };
    const timer = setTimeout(resolve, leftMs);
    listeners.add(listener);
    await promise;
    listeners.delete(listener);
    clearTimeout(timer);
  }
}
