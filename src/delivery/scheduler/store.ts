// Loads the scheduler's parts from the object's storage, and saves them. Each change is one
// transaction, which begins by applying the outcomes that have come in.
import { LEASE_MS } from "../../model/rpc/dispatch";
import { type Entry, isLeased } from "./entry";
import { Events } from "./events";
import { KeyLimits } from "./key-limits";
import { Leases } from "./leases";
import { applyResults } from "./results";
import type { SchedulerSettings } from "./settings";
import { emptyState, type SavedHolder, type SavedState, STATE_KEY } from "./state";

/** What the scheduler needs of its Durable Object. */
export type Host = Pick<DurableObjectState, "storage" | "abort">;

export class SchedulerStore {
  readonly events: Events;
  readonly leases = new Leases();
  readonly keyLimits: KeyLimits;
  /** No job that has begun to wait since this was last reset has a lower `seq`. */
  oldestNewSeq = 0;

  constructor(
    private readonly host: Host,
    settings: SchedulerSettings,
    now: () => number,
  ) {
    const saved = host.storage.kv.get<SavedState>(STATE_KEY);
    const isCurrent = saved?.generation === settings.generation;
    const { fresh, holders, withdrawn, unreported, ...state } = isCurrent
      ? saved
      : emptyState(settings.generation, saved?.spends);
    const events = new Events(host.storage, state, unreported, settings, now);
    this.events = events;
    this.keyLimits = new KeyLimits(host.storage, (id) => events.connection(id).keyLimits);
    const restore = (): void => {
      if (!isCurrent) {
        events.backlog.table.clear();
        events.outbox.confirm({ through: Number.MAX_SAFE_INTEGER, rows: events.outbox.rows });
      }
      events.announce(events.backlog.restore(Object.keys(state.accounts), fresh));
      for (const holder of holders) this.#restoreLeases(holder);
      for (const { connectionId, seq, reason } of withdrawn)
        events.cancel(connectionId, [seq], reason);
    };
    if (isCurrent && Object.keys(fresh).length + withdrawn.length === 0) restore();
    else this.change(restore);
  }

  /** If it fails, memory no longer matches the disk, so the object starts afresh from the disk. */
  change<Result>(apply: () => Result): Result {
    try {
      return this.host.storage.transactionSync(() => {
        this.settle();
        const result = apply();
        this.#save();
        return result;
      });
    } catch (error) {
      this.host.abort(`A change failed: ${error}`);
      throw error;
    }
  }

  /** Within a change. */
  settle(): void {
    if (this.leases.results.length === 0) return;
    this.noteWaiting(applyResults(this.events, this.leases.results.splice(0)));
  }

  noteWaiting(entries: Pick<Entry, "job">[]): void {
    for (const { job } of entries) this.oldestNewSeq = Math.min(this.oldestNewSeq, job.seq);
  }

  #save(): void {
    const { events, leases } = this;
    this.settle();
    this.keyLimits.save(events.now());
    const withdrawn: SavedState["withdrawn"] = [];
    for (const { entry } of leases.all()) {
      const { job, state } = entry;
      if (state.withdrawn)
        withdrawn.push({ connectionId: job.connectionId, seq: job.seq, reason: state.withdrawn });
    }
    this.host.storage.kv.put<SavedState>(STATE_KEY, {
      ...events.state,
      fresh: events.backlog.fresh.encode(),
      holders: leases.encode(),
      withdrawn,
      unreported: events.outbox.save(),
    });
  }

  #restoreLeases({ requests, ...saved }: SavedHolder): void {
    const { events, leases } = this;
    // A courier's renewals are not saved.
    const expiresAt = saved.kind === "courier" ? events.now() + LEASE_MS : saved.expiresAt;
    const holder = leases.holder({ ...saved, expiresAt });
    for (const request of requests) {
      const entries = request.flatMap(([attemptSeq, connectionId, seq]) =>
        events.backlog
          .find(connectionId, [seq])
          .filter((entry) => !isLeased(entry))
          .map((entry) => events.backlog.lease(entry, attemptSeq)),
      );
      for (const { job } of entries) this.keyLimits.countLeased(job, 1);
      if (entries.length > 0) leases.open(holder, entries, events.isTripped, events.now());
    }
  }
}
