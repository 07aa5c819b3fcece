import type { Env } from "../env";
import { seal } from "../store/sealing";
import { forgetSources, type Source } from "./source-cache";

/** Stores a secret that a provider hands over in its handshake. Throws if the source changed. */
export async function captureSecret(env: Env, source: Source, secret: string): Promise<void> {
  // Loaded on use, which keeps the audit log's code out of start-up.
  const { saveCapturedSecret } = await import("../store/settings/captured-secret");
  const saved = await saveCapturedSecret(env.DB, source, seal(env, { ...source.auth, secret }));
  forgetSources();
  if (!saved) throw new Error("The source changed during its handshake");
}
