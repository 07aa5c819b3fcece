/** Who is at the other end of a tunnel. */
export interface TunnelClient {
  /** Null for the admin key. */
  keyId: string | null;
  /** When its key expires. */
  expiresAt: number | null;
  /** FastHook's own CLI reads the query from `path`, and has no field for a binary body. */
  isFastHookCli: boolean;
}

/** Carries a TunnelClient from the API to the destination object. */
export const TUNNEL_CLIENT_HEADER = "x-tunnel-client";

/** The WebSocket close code for a key that was deleted or has expired. */
export const KEY_ENDED = 4401;
