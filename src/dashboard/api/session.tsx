import { createContext, type ReactNode, use } from "react";
import type { Identity, Permission } from "../../model/schemas/keys";
import { client, hasStatus } from "./client";
import { queryClient, type Read, SESSION_KEY, useRead } from "./queries";

/** Tabs share one cookie, so each must hear when another changes it. */
const otherTabs = new BroadcastChannel("session");

const readIdentityAgain = (): Promise<void> =>
  queryClient.invalidateQueries({ queryKey: SESSION_KEY });
otherTabs.onmessage = readIdentityAgain;

export async function signIn(api_key: string): Promise<void> {
  await client.POST("/auth/login", { body: { api_key } });
  otherTabs.postMessage("changed");
  await readIdentityAgain();
}

export async function signOut({ type }: Identity): Promise<void> {
  // A member's session is Cloudflare Access's, and only Access can end it.
  if (type === "member") return location.assign("/cdn-cgi/access/logout");
  await client.POST("/auth/logout");
  otherTabs.postMessage("changed");
  queryClient.setQueryData(SESSION_KEY, null);
}

/** The key of a `#key=…` link, which is wiped from the address bar and from the tab's history. */
export function takeKeyFromLink(): string | null {
  const key = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("key");
  if (key !== null) history.replaceState(null, "", location.pathname + location.search);
  return key;
}

async function readIdentity(): Promise<Identity | null> {
  try {
    return await client.GET("/auth/me");
  } catch (error) {
    if (hasStatus(error, 401)) return null;
    throw error;
  }
}

/** Null when signed out. */
export const useSession = (): Read<Identity | null> =>
  useRead(SESSION_KEY, readIdentity, { every: 30_000 });

export const IdentityContext = createContext<Identity | null>(null);

export const useIdentity = (): Identity => use(IdentityContext) as Identity;

export const useCan = (scope: Permission): boolean => useIdentity().scopes.includes(scope);

/** Hides controls that the API would refuse this key. */
export function Allowed(props: { scope: Permission; children: ReactNode }): ReactNode {
  return useCan(props.scope) && props.children;
}
