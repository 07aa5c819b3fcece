import { sql } from "../sql";
import { bumpConnectionsOfSource } from "./dependents";
import { update } from "./statements";
import { commit } from "./write";

/** Stores the sealed auth that a handshake completed. False if the source has changed since. */
export function saveCapturedSecret(
  db: D1Database,
  { id, version }: { id: string; version: number },
  auth: string,
): Promise<boolean> {
  const edit_version = sql`edit_version + 1`;
  const columns = { auth, updated_at: Date.now(), version: version + 1, edit_version };
  const change = update("sources", columns, sql`id = ${id} AND version = ${version}`);
  return commit(
    db,
    [change, bumpConnectionsOfSource(id)],
    [
      {
        actor: { type: "system", id: null, name: "handshake" },
        action: "source.secret_captured",
        resource_id: id,
        after: {},
        secrets_changed: ["config.auth.secret"],
      },
    ],
  );
}
