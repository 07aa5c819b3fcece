import type { Job } from "../../model/rpc/job";
import { exec, sql } from "../../store/sql";
import { fairKeyOf } from "./entry";
import { allowance, allowanceAt } from "./limits";
import type { ConnectionSettings } from "./settings";
import { holdMs, type Spends, spend } from "./token-bucket";

const MAX_CACHED = 5000;

/** A fair key of a connection. Its live and its bulk queue share the limits. */
interface Key {
  connectionId: string;
  key: string;
}

/** The limits that a fair rule sets on each key. They count events. */
export class KeyLimits {
  readonly #leased = new Map<string, number>();
  readonly #spends = new Map<string, Spends>();
  /** Keys whose spends are not on disk yet, with the time at which all their tokens are back. */
  readonly #unsaved = new Map<string, number>();

  constructor(
    private readonly storage: DurableObjectStorage,
    private readonly limitsOf: (connectionId: string) => ConnectionSettings["keyLimits"],
  ) {}

  get hasUnsaved(): boolean {
    return this.#unsaved.size > 0;
  }

  hasRoom({ connectionId, key }: Key, now: number): boolean {
    const limits = this.limitsOf(connectionId);
    if (!limits) return true;
    const name = `${connectionId} ${key}`;
    if ((this.#leased.get(name) ?? 0) >= limits.maxConcurrency) return false;
    return !limits.rate || allowance(limits, { spends: this.#spendsOf(name) }, now) > 0;
  }

  /** When it next has a token. */
  allowedAt({ connectionId, key }: Key): number {
    const limits = this.limitsOf(connectionId);
    if (!limits?.rate) return 0;
    return allowanceAt(limits, { spends: this.#spendsOf(`${connectionId} ${key}`) });
  }

  spendToken(job: Job, now: number): void {
    const rate = this.limitsOf(job.connectionId)?.rate;
    if (!rate) return;
    const name = fairKeyOf(job);
    this.#spends.set(name, spend(this.#spendsOf(name), rate, now, 1));
    this.#unsaved.set(name, now + holdMs(rate));
  }

  countLeased(job: Job, change: 1 | -1): void {
    if (job.fairKey === undefined) return;
    const name = fairKeyOf(job);
    const count = (this.#leased.get(name) ?? 0) + change;
    if (count > 0) this.#leased.set(name, count);
    else this.#leased.delete(name);
  }

  save(now: number): void {
    if (!this.hasUnsaved) return;
    for (const [name, expiresAt] of this.#unsaved) {
      const row = sql`(${name}, ${JSON.stringify(this.#spendsOf(name))}, ${expiresAt})`;
      exec(this.storage, sql`INSERT OR REPLACE INTO key_spends VALUES ${row}`);
    }
    // Removing a few more than were added keeps the table small, in bounded steps.
    const expired = sql`SELECT key FROM key_spends WHERE expires_at < ${now}
      LIMIT ${2 * this.#unsaved.size}`;
    exec(this.storage, sql`DELETE FROM key_spends WHERE key IN (${expired})`);
    this.#unsaved.clear();
  }

  #spendsOf(name: string): Spends {
    let spends = this.#spends.get(name);
    if (spends) return spends;
    if (this.#spends.size >= MAX_CACHED && !this.hasUnsaved) this.#spends.clear();
    const query = sql`SELECT spends FROM key_spends WHERE key = ${name}`;
    spends = JSON.parse(exec<{ spends: string }>(this.storage, query)[0]?.spends ?? "[]") as Spends;
    this.#spends.set(name, spends);
    return spends;
  }
}
