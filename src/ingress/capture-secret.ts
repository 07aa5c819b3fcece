import type { Env } from "../env";
import { seal } from "../store/sealing";
import { batch, sql } from "../store/sql";
import { forgetSources, type Source } from "./source-cache";

/** Stores a secret that a provider hands over in its handshake. Throws if the source has changed since it was read. */
export async function captureSecret(env: Env, source: Source, secret: string): Promise<void> {
  const [update] = await batch(env.DB, [
    sql`UPDATE sources SET auth = ${seal(env, { ...source.auth, secret })},
      version = version + 1, edit_version = edit_version + 1, updated_at = ${Date.now()}
      WHERE id = ${source.id} AND version = ${source.version}`,
    sql`UPDATE connections SET version = version + 1 WHERE source_id = ${source.id} AND deleted_at IS NULL`,
  ]);
  forgetSources();
  if (update?.meta.changes !== 1) throw new Error("The source changed during its handshake");
}
