// Copies a destination's outbox to History, one report at a time: at once when it is quiet, and
// about once a second under load, since each report is billed and all share D1's one thread.
import { type Env, objectNamed } from "../env";
import { logError } from "../log";
import type { OutcomeReport } from "../model/rpc/outcomes";
import type { SubrequestBudget } from "../runtime/subrequest-budget";
import { Serial, Timer } from "../runtime/waiting";
import { recordReports } from "../store/records/reports";
import { REPORT_BYTES } from "./scheduler/outbox";
import type { Reports } from "./scheduler/reports";

const FIRST_REPORT_MS = 10;
const REST_MS = { least: 100, busy: 1000, most: 2000 };
const RETRY_MS = 1000;
/** The rest ends early once a burst is over: so many changes wait, and none came for so long. */
const BURST = { changes: 100, quietMs: 30 };

/** A larger report gains little from sharing a write. */
const SHARED_BYTES = 32_000;

/** The slower the write and the more events it had, the longer the rest after it. */
export function restAfter(writeMs: number, events: number): number {
  const forLoad = Math.min(writeMs * (5 + 2 * events), REST_MS.busy);
  return Math.max(REST_MS.least, forLoad, Math.min(5 * writeMs, REST_MS.most));
}

export class Reporter {
  readonly #turns = new Serial();
  readonly #timer = new Timer(() => void this.#reportInBackground());
  readonly #burstTimer = new Timer(() => this.#endRestIfQuiet());
  #notBefore = 0;
  /** The count of changes at the latest report, and when the burst timer was set. */
  #changes = { reported: 0, settled: 0 };
  #maxBytes = REPORT_BYTES;
  /** Over how many recorders to spread calls, as the latest of them advised. */
  #width = 1;
  #isReporting = false;
  #stopped = false;

  constructor(
    private readonly around: { env: Env; budget: SubrequestBudget },
    private readonly destinationId: string,
    private readonly reports: Reports,
    private readonly afterReport: () => void,
  ) {}

  /** Returns whether there is, or soon will be, something to report. */
  schedule(): boolean {
    if (this.#isReporting) return true;
    const at = Math.max(this.reports.dueAt, this.#notBefore);
    if (at === Infinity) return false;
    if (this.#stopped || this.around.budget.spent) return true;
    this.#timer.after(Math.max(FIRST_REPORT_MS, at - Date.now()));
    const settled = this.reports.settledChanges ?? 0;
    if (settled - this.#changes.reported >= BURST.changes && settled !== this.#changes.settled) {
      this.#changes.settled = settled;
      this.#burstTimer.cancel();
      this.#burstTimer.after(BURST.quietMs);
    }
    return true;
  }

  #endRestIfQuiet(): void {
    if (this.#isReporting || this.reports.settledChanges !== this.#changes.settled) return;
    this.#timer.after(0);
  }

  /** Resolves once History has everything that has happened so far. */
  async flush(): Promise<void> {
    while (!(await this.#turns.run(() => this.#report(true))).isAll);
    if (!this.#stopped) this.reports.dropConfirmed();
  }

  stop(): void {
    this.#stopped = true;
    this.#timer.cancel();
    this.#burstTimer.cancel();
  }

  async #reportInBackground(): Promise<void> {
    this.#isReporting = true;
    this.#changes.reported = this.reports.changes;
    try {
      const startedAt = Date.now();
      const { isAll, events } = await this.#turns.run(() => this.#report(false));
      const rests = isAll && !this.reports.isSweeping && events > 0;
      this.#notBefore = rests ? Date.now() + restAfter(Date.now() - startedAt, events) : 0;
    } catch (error) {
      logError("delivery.record_failed", error, { destination_id: this.destinationId });
      this.#notBefore = Date.now() + RETRY_MS;
    }
    this.#isReporting = false;
    if (!this.#stopped) this.afterReport();
  }

  async #share(report: OutcomeReport, bytes: number): Promise<void> {
    const { env } = this.around;
    const width = this.#width;
    const recorder = objectNamed(env, env.RECORDERS, `${Math.floor(Math.random() * width)}`);
    this.#width = (await recorder.record({ report, bytes, width })).width;
  }

  async #report(everything: boolean): Promise<{ isAll: boolean; events: number }> {
    const pending = this.#stopped ? null : this.reports.next(this.#maxBytes, everything);
    if (!pending) return { isAll: true, events: 0 };
    const { report, bytes, isAll } = pending;
    const { env, budget } = this.around;
    // After a failure the report is smaller, and goes alone, in case another's was the cause.
    const isShared = !everything && this.#maxBytes === REPORT_BYTES && bytes < SHARED_BYTES;
    this.#maxBytes /= 2;
    await budget.call(isShared ? this.#share(report, bytes) : recordReports(env, [report]));
    this.#maxBytes = Math.min(REPORT_BYTES, Math.max(bytes, 4 * this.#maxBytes));
    if (!this.#stopped) pending.confirm();
    return { isAll, events: Math.max(1, report.events.length) };
  }
}
