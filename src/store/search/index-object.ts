import { DurableObject } from "cloudflare:workers";
import type { Env } from "../../env";
import type { SearchIndexCalls } from "../../model/rpc/search-calls";
import { type StorageStep, upgradeStorage } from "../../runtime/storage-steps";
import { among, exec, sql } from "../sql";

const STEPS: StorageStep[] = [
  // Contentless and without positions, it stores which documents have a term and nothing else.
  (storage) =>
    storage.sql.exec(`CREATE VIRTUAL TABLE terms
      USING fts5(text, content='', contentless_delete=1, detail=none, tokenize='ascii')`),
];

/** One part of the search index. All of it can be rebuilt from the archive. */
export class SearchIndexObject extends DurableObject<Env> implements SearchIndexCalls {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    upgradeStorage(ctx.storage, STEPS);
  }

  add(document: number, terms: string): void {
    const rowid = sql`CAST(${document} AS INTEGER)`;
    exec(
      this.ctx.storage,
      sql`INSERT OR REPLACE INTO terms (rowid, text) VALUES (${rowid}, ${terms})`,
    );
  }

  remove(documents: number[]): void {
    exec(this.ctx.storage, sql`DELETE FROM terms WHERE rowid IN ${among(documents)}`);
  }

  find(terms: string[], limit: number, alternatives = terms): number[] | null {
    const query = terms.map((term, at) => `("${term}" OR "${alternatives[at]}")`).join(" AND ");
    return this.#matching(query, limit);
  }

  findAny(terms: string[], limit: number): number[] | null {
    return this.#matching(terms.map((term) => `"${term}"`).join(" OR "), limit);
  }

  #matching(query: string, limit: number): number[] | null {
    const rows = exec<{ rowid: number }>(
      this.ctx.storage,
      sql`SELECT rowid FROM terms WHERE terms MATCH ${query} LIMIT ${limit + 1}`,
    );
    return rows.length > limit ? null : rows.map(({ rowid }) => rowid);
  }
}
