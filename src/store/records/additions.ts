// Adds whole records that were made elsewhere: in a backup, or in format 1.
import type { Env } from "../../env";
import type { Item } from "../chunks/chunk";
import { type Edit, planEdits, type Replacement } from "../chunks/replace";
import { type Sql, sql } from "../sql";
import type { Collection } from "./subjects";

export interface OwnedItem<C extends Collection> extends Item<C> {
  owner: string;
}

/** The replacements that store those of the records that are not there yet. */
export function planAdditions<C extends Collection>(
  env: Env,
  collection: C,
  added: OwnedItem<C>[],
): AsyncGenerator<Replacement[]> {
  const byKey = new Map(added.map((item) => [item.owner + item.record.seq, item]));
  const keys = [...byKey.values()].map(({ owner, record }) => ({ owner, seq: record.seq }));
  const edit = ({ owner, items, seqs }: Edit<C>): boolean => {
    const missing = seqs.filter((seq) => !items.has(seq));
    for (const seq of missing) items.set(seq, byKey.get(owner + seq) as Item<C>);
    return missing.length > 0;
  };
  return planEdits(env, collection, keys, { edit, requestSeqs: [] });
}

/** The rows of `request_replays` for those of the requests that are replays. */
export const linkReplays = (requests: OwnedItem<"requests">[]): Sql => {
  const links = requests
    .filter(({ record }) => record.origin_seq !== undefined)
    .map(({ owner, record }) => [
      owner,
      record.origin_seq,
      record.id,
      record.seq,
      record.detail?.parent_id ?? "",
    ]);
  return sql`INSERT OR IGNORE INTO request_replays (source_id, origin_seq, id, seq, parent_id)
    SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4
      FROM json_each(${JSON.stringify(links)})`;
};
