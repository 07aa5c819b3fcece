import type { NamedRow } from "../../store/settings/kinds";
import { connectionsAt, type End } from "../../store/settings/read";
import { removeEnd } from "../../store/settings/remove";
import { drainSpoolIfAny } from "../../upkeep/spool-drain";
import type { Context } from "../route";
import { inUse } from "./resource";

/** Deletes a source or a destination, and with `force` its connections. */
export async function deleteEnd(
  { env }: Context,
  end: End,
  row: NamedRow,
  force: boolean,
): Promise<boolean> {
  const users = await connectionsAt(env.DB, end, row.id);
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
  return removeEnd(env.DB, end, row, users);
}
