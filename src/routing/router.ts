// Moves a connection's events to its destination, one batch at a time, from two streams that take
// turns: the source's log, and event replays. Each has a cursor. The destination has a batch on
// disk before the cursor and the dedup claims move. After a crash in between, the batch is decided
// again to the same claims, and the destination ignores what it already has.
import { destinationObject, type Env } from "../env";
import { GONE, type Stream } from "../model/rpc/job";
import type { Offer } from "../model/rpc/log-entry";
import { UNROUTED } from "../model/rpc/outcomes";
import type { SubrequestBudget } from "../runtime/subrequest-budget";
import { READ_ROWS } from "../store/log/read";
import { eventsToHandOver } from "../store/records/replays";
import { recordExecutions } from "../store/records/reports";
import { type RoutingSettings, readRoutingSettings } from "../store/settings/routing";
import { jobOf, nextRun, withRequests } from "./candidates";
import { type Decisions, decisionsOf } from "./decide";
import { Decider } from "./decider";
import { RoutingEffects } from "./effects";
import { type Epoch, epochAt } from "./epochs";
import { LogReader } from "./log-reader";
import type { RouterStorage } from "./storage";

export interface Step {
  events: number;
  /** Set when the next step should be a new invocation, after this long. */
  restMs?: number;
}

const IDLE: Step = { events: 0 };

/** Its methods must not overlap, apart from `notify`. */
export class Router {
  readonly #log: LogReader;
  readonly #effects: RoutingEffects;
  readonly #decider: Decider;
  /** Null until they are read, and if D1 has no such connection. */
  #settings: RoutingSettings | null = null;
  #mayHaveReplays = false;
  #replaysAreNext = true;
  /** How far the destination is known to be; unknown after a start or a failure. */
  #handed: Record<Stream, number> | undefined;
  #dedupWindow = 0;

  constructor(
    private readonly env: Env,
    private readonly storage: RouterStorage,
    private readonly id: string,
    private readonly budget: SubrequestBudget,
  ) {
    this.#log = new LogReader(env);
    this.#effects = new RoutingEffects(env, id, storage.keys, budget);
    this.#decider = new Decider(storage, this.#effects);
  }

  get hasWork(): boolean {
    return this.#mayHaveReplays || this.#log.hasWork;
  }

  /** More is waiting than what ingress has just offered. */
  get isBehind(): boolean {
    return this.#mayHaveReplays || this.#log.isBehind;
  }

  /** Of the current rules. */
  get dedupWindow(): number {
    return this.#dedupWindow;
  }

  /** Without offers, D1 is read. */
  notify(offers?: Offer[]): void {
    if (!offers) this.#mayHaveReplays = true;
    this.#log.notify(offers);
  }

  /** Drops payloads held in memory; what still exists is read again. */
  reread(): void {
    this.#log.reset(true);
    this.#mayHaveReplays = true;
  }

  /** Returns whether the connection exists. */
  async refresh(): Promise<boolean> {
    const settings = await this.budget.call(readRoutingSettings(this.env.DB, this.id));
    if (settings && this.storage.noteSettings(settings)) {
      this.#handed = undefined;
      this.reread();
    }
    this.#settings = settings;
    this.#effects.forgetScripts();
    if (settings) this.#dedupWindow = this.#decider.plan(this.#latestEpoch).dedup?.window ?? 0;
    return settings !== null;
  }

  async step(): Promise<Step> {
    const settings = this.#settings;
    if (!settings) {
      this.#log.reset(false);
      this.#mayHaveReplays = false;
      return IDLE;
    }
    // Adopted events are older than any in the log.
    const { replayed, adoptThrough } = this.storage.progress;
    const replays =
      replayed < adoptThrough ||
      (this.#mayHaveReplays && (this.#replaysAreNext || !this.#log.hasWork));
    this.#replaysAreNext = !replays;
    try {
      const step = await (replays ? this.#routeReplays(settings) : this.#routeRequests(settings));
      // Others can use the memory meanwhile.
      if (step.restMs && !replays) this.#log.reset(true);
      return step;
    } catch (error) {
      this.#decider.noteOutcome(false);
      this.#handed = undefined;
      this.storage.keys.reload();
      this.reread();
      throw error;
    }
  }

  get #latestEpoch(): Epoch {
    return this.storage.epochs.at(-1) as Epoch;
  }

  async #routeRequests(settings: RoutingSettings): Promise<Step> {
    const { source_id: sourceId, created_at: createdAt, changed_seq } = settings;
    const { epochs, progress } = this.storage;
    const cursor = progress.routed;
    const { epoch: current, through } = epochAt(epochs, cursor);
    const skipTo = (seq = cursor): Promise<Step> | Step =>
      seq > cursor ? this.#handOver(settings, "routed", seq, decisionsOf([])) : IDLE;
    if (!current.active) {
      this.#log.reset(through !== undefined);
      // Retention waits for the cursor to reach the latest change, even one made while inactive.
      return skipTo(through ?? changed_seq);
    }
    const next = await this.#log.next({ sourceId, cursor, through }, this.budget.call);
    if (next.entries.length === 0) return skipTo(next.emptyThrough);
    const entries = next.entries.filter(({ seq }) => through === undefined || seq <= through);
    if (entries.length === 0) return skipTo(through);

    const run = nextRun({ id: this.id, createdAt, epochs }, entries, this.#decider.limit);
    const decisions = run.epoch
      ? await this.#decider.decide(this.#decider.plan(run.epoch), sourceId, run.candidates)
      : decisionsOf([]);
    if (typeof decisions === "number") return { events: 0, restMs: decisions };
    const undecided = run.candidates.length > decisions.arrivals.length;
    const reached = undecided ? (decisions.arrivals.at(-1)?.job.seq as number) : run.through;
    const step = await this.#handOver(settings, "routed", reached, decisions);
    this.#log.pass(reached);
    return step;
  }

  async #routeReplays(settings: RoutingSettings): Promise<Step> {
    const { progress } = this.storage;
    this.#mayHaveReplays = false;
    const jobs = await this.budget.call(
      eventsToHandOver(this.env, this.id, {
        after: progress.replayed,
        adoptThrough: progress.adoptThrough,
        limit: READ_ROWS,
      }).then((events) => events.map(jobOf)),
    );
    const [first] = jobs;
    if (!first) {
      if (progress.replayed < progress.adoptThrough) {
        progress.adoptThrough = 0;
        this.storage.save();
      }
      return IDLE;
    }
    this.#mayHaveReplays = true;
    const plan = this.#decider.plan(this.#latestEpoch);
    let decisions: Decisions | number = decisionsOf(jobs.map((job) => ({ job })));
    if (plan.jobFields || jobs.some((job) => job.payloadSeq === UNROUTED)) {
      const next = jobs.slice(0, this.#decider.limit);
      const candidates = await this.budget.call(withRequests(this.env, next));
      decisions =
        candidates.length > 0
          ? await this.#decider.decide(plan, settings.source_id, candidates)
          : decisionsOf([{ job: first, ending: GONE }]);
    }
    if (typeof decisions === "number") return { events: 0, restMs: decisions };
    const reached = decisions.arrivals.at(-1)?.job.seq as number;
    return this.#handOver(settings, "replayed", reached, decisions);
  }

  async #handOver(
    settings: RoutingSettings,
    stream: Stream,
    through: number,
    decisions: Decisions,
  ): Promise<Step> {
    const { arrivals, claims, exhausted } = decisions;
    const { generation, destination_id, paused_at } = settings;
    await this.#storeExecutions(settings, stream, decisions);
    if (paused_at) for (const { job } of arrivals) job.trigger = "UNPAUSE";
    const handover = { generation, connectionId: this.id, stream, through, arrivals };
    await this.budget.call(destinationObject(this.env, destination_id).accept(handover));
    this.storage.advance(stream, through, () =>
      this.storage.keys.add(claims, this.#dedupWindow, Date.now()),
    );
    this.#decider.noteOutcome(true);
    return { events: arrivals.length, restMs: exhausted ? 0 : undefined };
  }

  /** A script need not give the same output twice, so what may be on its way already stays. */
  async #storeExecutions(
    { generation, destination_id }: RoutingSettings,
    stream: Stream,
    { executions }: Decisions,
  ): Promise<void> {
    if (executions.length === 0) return;
    this.#handed ??= await this.budget.call(
      destinationObject(this.env, destination_id).handed(this.id, generation),
    );
    const handed = this.#handed[stream];
    const rows = executions.filter(({ seq }) => seq > handed);
    await this.budget.call(recordExecutions(this.env, rows));
  }
}
