import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { Identity, Permission } from "../../model/keys";
import { ApiError, call } from "./client";
import { SESSION_KEY } from "./queries";

export const signIn = (api_key: string): Promise<unknown> =>
  call("POST", "/auth/login", { api_key });

/** The key of a `#key=…` link, which is wiped from the address bar and from the tab's history. */
export function takeKeyFromLink(): string | null {
  const key = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
  if (key !== null) history.replaceState(null, "", location.pathname + location.search);
  return key;
}

async function readIdentity(): Promise<Identity | null> {
  try {
    return await call<Identity>("GET", "/auth/me");
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) return null;
    throw error;
  }
}

/** Null when signed out. */
export const useIdentity = (): UseQueryResult<Identity | null> =>
  useQuery({ queryKey: SESSION_KEY, queryFn: readIdentity, staleTime: Number.POSITIVE_INFINITY });

export const useCan = (scope: Permission): boolean =>
  useIdentity().data?.scopes.includes(scope) ?? false;

/** Hides controls that the API would refuse this key. */
export function Allowed({
  scope,
  children,
}: {
  scope: Permission;
  children: ReactNode;
}): ReactNode {
  return useCan(scope) && children;
}
