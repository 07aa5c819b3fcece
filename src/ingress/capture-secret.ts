import type { Env } from "../env";
import { seal } from "../store/sealing";
import { saveCapturedSecret } from "../store/settings/captured-secret";
import { forgetSources, type Source } from "./source-cache";

/** Stores a secret that a provider hands over in its handshake. Throws if the source has changed since it was read. */
export async function captureSecret(env: Env, source: Source, secret: string): Promise<void> {
  const saved = await saveCapturedSecret(env.DB, source, seal(env, { ...source.auth, secret }));
  forgetSources();
  if (!saved) throw new Error("The source changed during its handshake");
}
