import {
  keepPreviousData,
  MutationCache,
  QueryCache,
  QueryClient,
  type UseMutationResult,
  type UseQueryResult,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import { useRef } from "react";
import { toast } from "../ui/toasts";
import { ApiError, call } from "./client";

export const SESSION_KEY = ["session"];

/** A poll waits at least this many times as long as its last answer took, so a struggling gateway gets room. */
const POLL_BACKOFF = 5;

function endSessionIfRefused(error: Error): void {
  if (error instanceof ApiError && error.status === 401)
    queryClient.setQueryData(SESSION_KEY, null);
}

export const queryClient: QueryClient = new QueryClient({
  queryCache: new QueryCache({ onError: endSessionIfRefused }),
  mutationCache: new MutationCache({ onError: endSessionIfRefused }),
  defaultOptions: {
    // Structural sharing would walk every payload on every poll.
    queries: { retry: false, networkMode: "always", structuralSharing: false, gcTime: 60_000 },
    mutations: { networkMode: "always" },
  },
});

interface ReadOptions {
  /** Milliseconds between polls. */
  every?: number | false;
  /** Go on showing the last answer while a changed path loads. */
  keep?: boolean;
  /** The answer never changes. */
  fixed?: boolean;
}

/** Reads `path`, unless it is null. */
export function useApi<Result>(
  path: string | null,
  { every, keep, fixed }: ReadOptions = {},
): UseQueryResult<Result> {
  const took = useRef(0);
  return useQuery({
    queryKey: [path],
    enabled: path !== null,
    queryFn: async ({ signal }) => {
      const start = performance.now();
      const result = await call<Result>("GET", path as string, undefined, signal);
      took.current = performance.now() - start;
      return result;
    },
    refetchInterval: () => (every ? Math.max(every, took.current * POLL_BACKOFF) : false),
    placeholderData: keep ? keepPreviousData : undefined,
    staleTime: fixed ? "static" : 1000,
  });
}

interface ActionOptions<Result> {
  /** Announced on success. */
  done?: string;
  onDone?: (result: Result) => void;
  /** The caller shows the error itself. */
  inline?: boolean;
}

/** A change, after which everything on screen is read again. */
export function useAction<Result, Input = void>(
  run: (input: Input) => Promise<Result>,
  { done, onDone, inline }: ActionOptions<Result> = {},
): UseMutationResult<Result, Error, Input> {
  return useMutation({
    mutationFn: run,
    onSuccess: (result) => {
      if (done) toast(done);
      onDone?.(result);
      void queryClient.invalidateQueries();
    },
    onError: (error) => {
      if (!inline) toast(error.message, "bad");
    },
  });
}
