import type { RecordKey } from "../model/ids";
import { ATTEMPT_FACETS } from "./facets";
import { raw, type Sql, sql } from "./sql";

/** A set of event or attempt keys, to join with. */
export class KeySet {
  readonly byConnection = new Map<string, Set<number>>();
  earliest = Number.MAX_SAFE_INTEGER;

  constructor(keys: Iterable<RecordKey> = []) {
    for (const { connectionId, seq } of keys) this.add(connectionId, seq);
  }

  get isEmpty(): boolean {
    return this.byConnection.size === 0;
  }

  add(connectionId: string, seq: number): void {
    this.byConnection.set(
      connectionId,
      (this.byConnection.get(connectionId) ?? new Set()).add(seq),
    );
    this.earliest = Math.min(this.earliest, seq);
  }

  /** For FROM: each key as `o.key` (the connection) and `s.value` (the seq). */
  get table(): Sql {
    const lists = Object.fromEntries([...this.byConnection].map(([id, seqs]) => [id, [...seqs]]));
    return sql`json_each(${JSON.stringify(lists)}) o CROSS JOIN json_each(o.value) s`;
  }

  /** For FROM: the rows with these keys, as `t`. */
  rowsOf(table: "events" | "attempts" | "executions"): Sql {
    const inAnyLane = table === "attempts" ? sql`AND t.facet IN ${ATTEMPT_FACETS}` : raw("");
    return sql`${this.table} CROSS JOIN ${raw(table)} t ON t.connection_id = o.key AND t.seq = s.value ${inAnyLane}`;
  }
}
