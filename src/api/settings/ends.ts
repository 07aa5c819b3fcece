import type { Env } from "../../env";
import { CONNECTIONS, type NamedRow } from "../../store/settings/kinds";
import { selectRows } from "../../store/settings/read";
import { connectionsAt, type End, removeEnd } from "../../store/settings/remove";
import { drainSpoolIfAny } from "../../upkeep/spool-drain";
import { inUse } from "./resource";

/** Deletes a source or a destination, and with `force` its connections. */
export async function deleteEnd(
  env: Env,
  end: End,
  row: NamedRow,
  force: boolean,
): Promise<boolean> {
  const users = await selectRows(env.DB, CONNECTIONS, connectionsAt(end, row.id));
  if (users.length > 0) {
    if (!force)
      throw inUse(
        end,
        row.name,
        users,
        "Delete that first, or pass force=true, which also cancels waiting events.",
      );
    await drainSpoolIfAny(env);
  }
  return removeEnd(env.DB, end, row.id, force);
}
