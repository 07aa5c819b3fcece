import type { Ending, Job } from "../model/job";
import { type EventStatus, isWaiting } from "../model/vocabulary";
import { chunksOf } from "../runtime/chunks";
import { slotOfLatency } from "../store/latency";
import type { AttemptTuple, EventTuple, Outcomes } from "../store/outcomes";
import { exec, sql } from "../store/sql";
import { type Attempt, triggerOf } from "./dispatch";

/** A row may have 2 MB, and JSON can spell a character with six bytes. */
const ROW_CHARS = 300_000;
export const DELIVERY_BYTES = 1_000_000;

export interface Delivery extends Outcomes {
  /** The last row that it includes. */
  through: number;
  rows: number;
  bytes: number;
  isAll: boolean;
}

/** Changes to events and new attempts, kept on the object's disk until D1 has confirmed them. */
export class Outbox {
  #events: EventTuple[] = [];
  #attempts: AttemptTuple[] = [];
  #rows: number;
  /** D1 has the rows up to here. They go with the next change, which saves a commit. */
  #confirmed = 0;

  constructor(
    private readonly storage: DurableObjectStorage,
    private readonly nextStamp: () => number,
  ) {
    storage.sql.exec("CREATE TABLE IF NOT EXISTS outbox (id INTEGER PRIMARY KEY, outcomes TEXT)");
    this.#rows = exec<{ n: number }>(storage, sql`SELECT count(*) AS n FROM outbox`)[0]?.n ?? 0;
  }

  get rows(): number {
    return this.#rows;
  }

  event(job: Job, status: EventStatus, ending?: Ending): void {
    const { replay, last } = job;
    this.#events.push([
      job.connectionId,
      job.seq,
      [
        status,
        last?.status ?? null,
        ending?.error ?? last?.error ?? null,
        replay?.kind ?? null,
        ending?.ignored ?? null,
        0,
      ],
      job.requestSeq,
      [...job.attempts],
      this.nextStamp(),
      status === "SCHEDULED" || status === "HOLD" ? (job.due ?? null) : null,
      ending?.message ?? last?.message ?? null,
      ending?.duplicateOfSeq ?? null,
      job.payloadSeq ?? null,
      replay?.originSeq ?? null,
      replay?.parentSeq ?? null,
      replay?.operationId ?? null,
    ]);
  }

  /** `job` is as it was when the attempt was made. */
  attempt(job: Job, seq: number, { status, error, latency, method, url, body }: Attempt): void {
    this.#attempts.push([
      job.connectionId,
      seq,
      [error ? "FAILED" : "SUCCESSFUL", triggerOf(job)],
      job.seq,
      job.attempts.length + 1,
      latency,
      slotOfLatency(latency),
      status,
      error,
      method,
      url,
      body,
    ]);
  }

  /** Belongs in the transaction that made the changes. Events come first: an attempt needs its event in D1. */
  write(): void {
    this.dropConfirmed();
    const eventRuns = chunksOf(
      this.#events,
      ROW_CHARS,
      (event) => 100 + 17 * event[4].length + (event[7]?.length ?? 0),
    );
    const attemptRuns = chunksOf(
      this.#attempts,
      ROW_CHARS,
      (attempt) => 100 + attempt[10].length + (attempt[11]?.length ?? 0),
    );
    const rows: Outcomes[] =
      eventRuns.length === 1 &&
      attemptRuns.length === 1 &&
      this.#events.length < 500 &&
      this.#attempts.length < 500
        ? [{ events: this.#events, attempts: this.#attempts }]
        : [
            ...eventRuns.map((events) => ({ events, attempts: [] })),
            ...attemptRuns.map((attempts) => ({ events: [], attempts })),
          ];
    for (const row of rows)
      exec(this.storage, sql`INSERT INTO outbox (outcomes) VALUES (${JSON.stringify(row)})`);
    this.#rows += rows.length;
    this.#events = [];
    this.#attempts = [];
  }

  /** The oldest changes. A waiting status that a later change has overtaken is left out, which saves D1 the rows. */
  read(): Delivery {
    const delivery: Delivery = {
      events: [],
      attempts: [],
      through: 0,
      rows: 0,
      bytes: 0,
      isAll: true,
    };
    for (const [id, text, size] of this.storage.sql
      .exec(
        "SELECT id, outcomes, octet_length(outcomes) FROM outbox WHERE id > ? ORDER BY id",
        this.#confirmed,
      )
      .raw<[number, string, number]>()) {
      if (delivery.through > 0 && delivery.bytes + size > DELIVERY_BYTES) {
        delivery.isAll = false;
        break;
      }
      const { events, attempts }: Outcomes = JSON.parse(text);
      delivery.events.push(...events);
      delivery.attempts.push(...attempts);
      delivery.through = id;
      delivery.rows++;
      delivery.bytes += size;
    }
    const keyOf = (event: EventTuple): string => event[0] + event[1];
    if (delivery.events.some((event) => isWaiting(event[2][0]))) {
      const latest = new Map(delivery.events.map((event) => [keyOf(event), event]));
      delivery.events = delivery.events.filter(
        (event) => !isWaiting(event[2][0]) || latest.get(keyOf(event)) === event,
      );
    }
    return delivery;
  }

  confirm({ through, rows }: Pick<Delivery, "through" | "rows">): void {
    this.#confirmed = Math.max(this.#confirmed, through);
    this.#rows -= rows;
  }

  dropConfirmed(): void {
    if (this.#confirmed > 0)
      exec(this.storage, sql`DELETE FROM outbox WHERE id <= ${this.#confirmed}`);
    this.#confirmed = 0;
  }
}
