// Reading. An answer is kept only while a screen shows it, and only under its own path, so no
// screen opens on an erased payload or shows one period's figures under another's label.
import { type Query, QueryCache, QueryClient, useQuery } from "@tanstack/react-query";
import { useId, useRef } from "react";
import { call, hasStatus, isOutage } from "./client";

export const SESSION_KEY = ["session"];

/** A poll waits this many times as long as its last answer took, to spare a struggling gateway. */
const POLL_BACKOFF = 5;
const MAX_POLL_MS = 30_000;
const OUTAGE_POLL_MS = 3000;

/** Reads whose latest try met an outage. */
export const failedReads = new WeakSet<object>();

/** Drops all that was read under the last key. */
export function forgetReads(): void {
  queryClient.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== SESSION_KEY[0] });
}

export function endSessionIfRefused(error: unknown): void {
  if (hasStatus(error, 401)) queryClient.setQueryData(SESSION_KEY, null);
  // A member has been removed, or their scopes have been narrowed.
  else if (hasStatus(error, 403)) void queryClient.invalidateQueries({ queryKey: SESSION_KEY });
}

export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({
    onSuccess: (_data, query) => failedReads.delete(query),
    onError(error, query) {
      if (isOutage(error)) failedReads.add(query);
      else failedReads.delete(query);
      if (query.queryKey[0] !== SESSION_KEY[0]) endSessionIfRefused(error);
    },
  }),
  defaultOptions: {
    // Structural sharing would walk every payload on every poll.
    queries: { retry: false, networkMode: "always", structuralSharing: false, gcTime: 0 },
    mutations: { networkMode: "always", gcTime: 0 },
  },
});

export interface Read<Data> {
  /** Through an outage this is the last answer, and the banner says how old it is. */
  data: Data | undefined;
  /** Why there is no data. */
  error: Error | null;
}

interface ReadOptions {
  /** Milliseconds between polls. */
  every?: number | false;
  /** It is read once, and not again after a change. */
  fixed?: boolean;
}

export function useRead<Data>(
  key: unknown[],
  read: ((signal: AbortSignal) => Promise<Data>) | null,
  { every, fixed }: ReadOptions = {},
): Read<Data> {
  const took = useRef(0);
  const { data, error } = useQuery({
    queryKey: key,
    enabled: read !== null,
    async queryFn({ signal }) {
      const start = performance.now();
      const result = await read?.(signal);
      took.current = performance.now() - start;
      return result as Data;
    },
    refetchInterval(query: Query<Data>) {
      if (failedReads.has(query)) return OUTAGE_POLL_MS;
      return every ? Math.min(Math.max(every, took.current * POLL_BACKOFF), MAX_POLL_MS) : false;
    },
    staleTime: fixed ? "static" : 1000,
  });
  // A refusal withdraws the last answer: the record may have been erased.
  const withdrawn = error !== null && !isOutage(error);
  return withdrawn || data === undefined ? { data: undefined, error } : { data, error: null };
}

/** Reads `path`, unless it is null. */
export const useApi = <Data>(path: string | null, options?: ReadOptions): Read<Data> =>
  useRead(
    [path],
    path === null ? null : (signal) => call<Data>("GET", path, undefined, { signal }),
    options,
  );

/** Reads `path` as it is when the caller appears, sharing no answer with any other screen. */
export const useFresh = <Data>(path: string): Read<Data> =>
  useRead([useId(), path], () => call<Data>("GET", path), { fixed: true });
