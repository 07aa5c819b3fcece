import { isoTimeOrNull } from "../../model/schemas/common";
import type { Connection } from "../../model/schemas/connections";
import type { Rule } from "../../model/schemas/rules";
import { parseJson } from "../../model/syntax/json";
import type { ConnectionRow, NamedRow } from "../../store/settings/kinds";
import { connectionsAt, type End } from "../../store/settings/read";
import { removeEnd } from "../../store/settings/remove";
import { drainSpoolIfAny } from "../../upkeep/spool-drain";
import type { Context } from "../route";
import { type Deletion, inUse, namedModel } from "./resource";
import { deletionEntry } from "./snapshots";

/** A connection as the API shows it, without the records at its ends. */
export const connectionFields = (row: ConnectionRow): Omit<Connection, End> => ({
  ...namedModel(row),
  source_id: row.source_id,
  destination_id: row.destination_id,
  rules: parseJson(row.rules) as Rule[],
  paused_at: isoTimeOrNull(row.paused_at),
  disabled_at: isoTimeOrNull(row.disabled_at),
});

/** Deletes a source or a destination, and with `force` its connections. */
export async function deleteEnd(
  call: Context,
  end: End,
  { row, force, entry }: Deletion<NamedRow>,
): Promise<boolean> {
  const { env } = call;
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
  const cascade = users.map((user) =>
    deletionEntry(call, "connection", user.id, { shown: connectionFields(user) }),
  );
  return removeEnd(env.DB, end, row, users, [entry, ...cascade]);
}
