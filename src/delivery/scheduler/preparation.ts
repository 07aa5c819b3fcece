// What the scheduler needs to have read before jobs can go: payloads, and keys after an edit.
import type { EventPayload, Job, JobKeys } from "../../model/rpc/job";
import type { Entry } from "./entry";
import type { Grants } from "./grants";
import type { SchedulerStore } from "./store";
import { REKEY_PAGE, rekey } from "./sweeps";

export interface PayloadsWanted {
  jobs: Job[];
  /** Takes those of the first jobs, or none after a failure. */
  loaded(payloads: (EventPayload | null)[]): void;
}

export interface KeysWanted {
  connectionId: string;
  jobs: Job[];
  rekey(keysOf: (job: Job) => JobKeys | undefined): void;
}

export class Preparation {
  constructor(
    private readonly store: SchedulerStore,
    private readonly grants: Grants,
  ) {}

  payloads(): PayloadsWanted | null {
    const { backlog, payloads: window, now } = this.store.events;
    const entries = window.lacking(this.grants.upcoming(now()));
    const [first] = entries;
    if (!first) return null;
    const loaded: PayloadsWanted["loaded"] = (payloads) => {
      // A payload that keeps failing must not hold up the other queues.
      if (payloads.length === 0 && backlog.has(first)) backlog.endTurn(first);
      for (const [place, payload] of payloads.entries())
        (entries[place] as Entry).payload = payload;
      window.shed(this.grants.upcoming(now()));
    };
    return { jobs: entries.map(({ job }) => job), loaded };
  }

  /** The next page of a connection whose jobs need new keys, once none of them is being sent. */
  keys(): KeysWanted | null {
    const { events, leases } = this.store;
    for (const [connectionId, { rekeyedTo }] of events.accounts()) {
      if (rekeyedTo === undefined) continue;
      const leased = [...leases.all(), ...leases.results];
      if (leased.some(({ entry }) => entry.job.connectionId === connectionId)) continue;
      return {
        connectionId,
        jobs: events.backlog.after(connectionId, rekeyedTo, REKEY_PAGE).map(({ job }) => job),
        rekey: (keysOf) => this.store.change(() => rekey(events, connectionId, keysOf)),
      };
    }
    return null;
  }
}
