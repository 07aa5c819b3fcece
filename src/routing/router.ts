import { destinationObject, type Env } from "../env";
import { logError } from "../log";
import { type Arrival, GONE, type Stream } from "../model/job";
import type { Allowance } from "../runtime/allowance";
import { within } from "../runtime/waiting";
import { writeExecutions } from "../store/executions";
import { KeySet } from "../store/keys";
import { type LoggedEntry, type Offer, READ_ROWS, readLog } from "../store/log";
import { UNROUTED } from "../store/outcomes";
import type { Parcel } from "../store/parcels";
import { Claims } from "./claims";
import { type Candidate, type Decisions, decide, failedUnrouted, needsR2 } from "./decide";
import { candidateOf, Offers, readReplays, withRequests } from "./intake";
import { compilePlan, type Plan } from "./plan";
import { currentEpoch, noteChange, type Progress, startingProgress } from "./progress";
import { type ConnectionSettings, loadSettings } from "./settings";
import { Transformer } from "./transform";

const CALL_TIMEOUT_MS = 15_000;
/** After this many crashes in a row, the next request is given up. */
const MAX_CRASHES = 4;

export interface Step {
  events: number;
  restMs?: number;
}

/** Moves a connection's events to its destination, one batch at a time. Its methods must not overlap. */
export class Router {
  readonly claims: Claims;
  readonly #offers = new Offers();
  #settings: ConnectionSettings | null = null;
  #transformer: Transformer | undefined;
  #progress: Progress | undefined;
  #compiled: { rules: string; plan: Plan } | undefined;
  /** Read from the log, and not yet handed over. */
  #entries: LoggedEntry[] = [];
  #unread: Record<Stream, boolean> = { routed: false, replayed: false };
  #replaysAreNext = true;
  /** One after a crash, and doubling from there: going straight back to a full batch would crash again. */
  #batchLimit = READ_ROWS;
  /** How far the destination is known to be; unknown after a start or a failure. */
  #handed: Record<Stream, number> | undefined;

  constructor(
    private readonly env: Env,
    private readonly storage: DurableObjectStorage,
    private readonly id: string,
    private readonly allowance: Allowance,
  ) {
    this.claims = new Claims(storage);
    this.#progress = storage.kv.get("progress");
  }

  get hasWork(): boolean {
    return this.#unread.replayed || this.#hasRequests;
  }

  /** More is waiting than what ingress has just offered. */
  get isBehind(): boolean {
    return this.#unread.replayed || this.#unread.routed || this.#entries.length > 0;
  }

  get #hasRequests(): boolean {
    return this.#unread.routed || this.#entries.length > 0 || !this.#offers.isEmpty;
  }

  get dedupWindow(): number {
    return this.#progress ? (this.#plan(this.#progress.epochs[0].rules).dedup?.window ?? 0) : 0;
  }

  /** May be called at any time. Without offers, D1 is read. */
  notify(offers?: Offer[]): void {
    if (!offers) this.#unread.replayed = true;
    if (!offers?.every((offer) => this.#offers.add(offer))) this.#unread.routed = true;
  }

  /** Drops payloads held in memory; what still exists is read again. */
  reread(): void {
    this.#offers.take(0);
    this.#entries = [];
    this.notify();
  }

  /** Returns whether the connection exists. */
  async refresh(): Promise<boolean> {
    const earlierRules = this.#progress?.epochs.map(({ rules }) => rules) ?? [];
    const settings = await this.#call(loadSettings(this.env, this.id, earlierRules));
    this.#settings = settings;
    if (!settings) return false;
    this.#transformer = new Transformer(this.env, settings.scripts);
    const isNew = this.#progress?.generation !== settings.generation;
    if (isNew || !this.#progress) {
      this.#progress = startingProgress(settings);
      this.#handed = undefined;
      this.claims.clear();
      this.reread();
    }
    if (noteChange(this.#progress, settings) || isNew) this.#save();
    return true;
  }

  async step(): Promise<Step> {
    const progress = this.#progress;
    if (!this.#settings || !progress) {
      this.reread();
      this.#unread = { routed: false, replayed: false };
      return { events: 0 };
    }
    // Adopted events are older than any in the log. Otherwise the two streams take turns.
    const adopting = progress.replayed < progress.adoptThrough;
    const replays =
      adopting || (this.#unread.replayed && (this.#replaysAreNext || !this.#hasRequests));
    this.#replaysAreNext = !replays;
    try {
      return await (replays ? this.#handReplays(progress) : this.#handRequests(progress));
    } catch (error) {
      this.#handed = undefined;
      this.reread();
      throw error;
    }
  }

  async #handRequests(progress: Progress): Promise<Step> {
    const epoch = currentEpoch(progress);
    const isLatest = progress.epochs.length === 1;
    if (!epoch.active) {
      this.#offers.take(0);
      this.#entries = [];
      this.#unread.routed = !isLatest;
      return isLatest ? { events: 0 } : this.#hand("routed", epoch.through, { arrivals: [] });
    }
    if (this.#entries.length === 0) {
      const offered = this.#offers.take(progress.routed);
      this.#entries = offered.entries;
      this.#unread.routed ||= !offered.complete;
    }
    if (this.#entries.length === 0) {
      if (!this.#unread.routed) return { events: 0 };
      this.#unread.routed = false;
      const sourceId = this.#settings?.source_id as string;
      const { entries, last, isAll } = await this.#call(
        readLog(this.env, sourceId, progress.routed, epoch.through),
      );
      if (last === null && isLatest) return { events: 0 };
      this.#unread.routed ||= !isAll || !isLatest;
      this.#entries = entries;
      if (entries.length === 0)
        return this.#hand("routed", last ?? epoch.through, { arrivals: [] });
    }

    const entries = this.#entries.slice(0, READ_ROWS).filter(({ seq }) => seq <= epoch.through);
    const candidates = entries.flatMap((entry) => candidateOf(this.id, entry) ?? []);
    const decisions = await this.#decide(progress, this.#plan(epoch.rules), candidates, "routed");
    const decidedAll = decisions.arrivals.length === candidates.length;
    const through =
      (decidedAll ? entries.at(-1)?.seq : decisions.arrivals.at(-1)?.job.seq) ?? epoch.through;
    const step = await this.#hand("routed", through, decisions);
    this.#entries = this.#entries.filter(({ seq }) => seq > through);
    return step;
  }

  async #handReplays(progress: Progress): Promise<Step> {
    this.#unread.replayed = false;
    const jobs = await this.#call(
      readReplays(this.env.DB, this.id, progress.replayed, progress.adoptThrough),
    );
    const [first] = jobs;
    if (!first) {
      if (progress.replayed < progress.adoptThrough) {
        progress.adoptThrough = 0;
        this.#save();
      }
      return { events: 0 };
    }
    this.#unread.replayed = true;
    const plan = this.#plan(this.#settings?.rules as string);
    let decisions: Partial<Decisions> & Pick<Decisions, "arrivals"> = {
      arrivals: jobs.map((job) => ({ job })),
    };
    if (plan.orderKeyOf || jobs.some((job) => job.payloadSeq === UNROUTED)) {
      const candidates = await this.#call(withRequests(this.env, jobs));
      decisions =
        candidates.length > 0
          ? await this.#decide(progress, plan, candidates, "replayed")
          : { arrivals: [{ job: first, ending: GONE }] };
    }
    return this.#hand("replayed", decisions.arrivals.at(-1)?.job.seq as number, decisions);
  }

  /** Decides the first candidates: at least one, if there is one. */
  async #decide(
    progress: Progress,
    plan: Plan,
    all: Candidate[],
    stream: Stream,
  ): Promise<Decisions> {
    const [first] = all;
    const firstLarge = all.findIndex((candidate) => needsR2(plan, candidate));
    this.#batchLimit = progress.crashes > 0 ? 1 : Math.min(2 * this.#batchLimit, READ_ROWS);
    const beforeLarge = firstLarge < 0 ? all.length : Math.max(firstLarge, 1);
    const candidates = all.slice(0, Math.min(this.#batchLimit, beforeLarge));
    const context = {
      env: this.env,
      plan,
      claims: this.claims,
      transformer: this.#transformer as Transformer,
    };
    if (
      !first ||
      (firstLarge !== 0 && plan.transformationIds.length === 0 && progress.crashes === 0)
    ) {
      return decide(context, candidates);
    }
    if (progress.crashes >= MAX_CRASHES) {
      logError("routing.gave_up", new Error("The request keeps crashing its connection"), {
        connection_id: this.id,
        request_id: first.parcel.request_id,
      });
      progress.crashes = 0;
      const message = "Applying the rules to this request ran out of memory or time, repeatedly";
      const arrival = failedUnrouted(first.job, {
        status: "FAILED",
        error: "ROUTING_FAILED",
        message,
      });
      return { arrivals: [arrival], claims: new Map(), executions: [] };
    }

    // A script or a large body can take the object down. The count is on disk first, and taken back if it does not.
    progress.crashes++;
    this.#save();
    await this.storage.sync();
    let decisions: Decisions;
    try {
      this.allowance.countSubrequests(candidates.length);
      decisions = await decide(context, candidates);
    } finally {
      progress.crashes = 0;
      this.#save();
    }
    await this.#storeExecutions(decisions, stream);
    return decisions;
  }

  /** A script need not give the same output twice, so what the destination may already be sending stays as it is. */
  async #storeExecutions({ executions }: Decisions, stream: Stream): Promise<void> {
    if (executions.length === 0) return;
    this.#handed ??= await this.#call(
      this.#destination().handed(this.id, this.#progress?.generation as string),
    );
    const handed = this.#handed[stream];
    const rows = executions.filter(({ seq }) => seq > handed);
    const events = new KeySet(rows.map(({ seq }) => ({ connectionId: this.id, seq })));
    await this.#call(writeExecutions(this.env.DB, events, rows));
  }

  /**
   * The destination has the batch on disk before the cursor and the claims move. After a crash in between, the batch
   * is decided again to the same claims, and the destination ignores it.
   */
  async #hand(
    stream: Stream,
    through: number,
    { arrivals, claims, restMs }: Partial<Decisions> & { arrivals: Arrival<Parcel>[] },
  ): Promise<Step> {
    const progress = this.#progress as Progress;
    if (this.#settings?.paused_at) for (const { job } of arrivals) job.trigger = "UNPAUSE";
    const handover = {
      generation: progress.generation,
      connectionId: this.id,
      stream,
      through,
      arrivals,
    };
    await this.#call(this.#destination().accept(handover));
    this.storage.transactionSync(() => {
      if (claims) this.claims.add(claims);
      progress[stream] = Math.max(progress[stream], through);
      this.#save();
    });
    return { events: arrivals.length, restMs };
  }

  #plan(rules: string): Plan {
    if (this.#compiled?.rules !== rules) this.#compiled = { rules, plan: compilePlan(rules) };
    return this.#compiled.plan;
  }

  #destination(): ReturnType<typeof destinationObject> {
    return destinationObject(this.env, this.#settings?.destination_id as string);
  }

  #call<Result>(call: Promise<Result>): Promise<Result> {
    this.allowance.countStorageCall();
    return within(CALL_TIMEOUT_MS, call);
  }

  #save(): void {
    this.storage.kv.put("progress", this.#progress);
  }
}
