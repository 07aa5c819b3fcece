import { type ReactNode, useEffect } from "react";
import { formatTime } from "../lib/format";
import { createStore } from "../lib/store";
import { failedReads, queryClient } from "./queries";

const SLOW_MS = 4000;

/** What is wrong with the figures on screen; null while they are current. */
const warning = createStore<string | null>(null);

export const useIsStale = (): boolean => warning.use() !== null;

function watchReads(): () => void {
  const cache = queryClient.getQueryCache();
  const startedAt = new WeakMap<object, number>();
  const unsubscribe = cache.subscribe((event) => {
    if (event.type !== "updated") return;
    if (event.query.state.fetchStatus === "idle") startedAt.delete(event.query);
    else if (!startedAt.has(event.query)) startedAt.set(event.query, Date.now());
  });
  const timer = setInterval(() => {
    const shown = cache.findAll({ type: "active" });
    const failed = shown.filter((query) => failedReads.has(query));
    const slow = shown.filter((query) => Date.now() - (startedAt.get(query) ?? NaN) > SLOW_MS);
    const times = [...failed, ...slow].map(({ state }) => state.dataUpdatedAt).filter(Boolean);
    const age = times.length ? ` What you see is from ${formatTime(Math.min(...times))}.` : "";
    if (failed.length) warning.set(`The gateway is not answering.${age} Trying again…`);
    else warning.set(slow.length ? `The gateway is slow to answer.${age}` : null);
  }, 500);
  return () => {
    unsubscribe();
    clearInterval(timer);
    warning.set(null);
  };
}

/** The one place that says when a screen is out of date. */
export function StaleBanner(): ReactNode {
  useEffect(watchReads, []);
  const text = warning.use();
  return (
    text && (
      <div className="notice warn stale-banner" role="alert">
        {text}
      </div>
    )
  );
}
