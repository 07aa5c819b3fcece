// Changes to events and new attempts, kept on the object's disk until History has confirmed them.
// The latest few are saved with the state, which costs no row. More than that become rows.
import { type Attempt, triggerOf } from "../../model/rpc/dispatch";
import type { Ending, Job } from "../../model/rpc/job";
import type { OutcomeReport, ReportedAttempt, ReportedEvent } from "../../model/rpc/outcomes";
import { type EventStatus, isWaiting } from "../../model/vocabulary";
import { splitByWeight } from "../../runtime/split";
import { exec, sql } from "../../store/sql";

/** A row may have 2 MB, and JSON can spell a character with six bytes. */
const ROW_CHARS = 300_000;
const TAIL_CHARS = 10_000;
export const REPORT_BYTES = 1_000_000;

export type Records = Pick<OutcomeReport, "events" | "attempts">;

/** The oldest records. */
export interface OutboxPage extends Records {
  /** The last row that it includes. */
  through: number;
  rows: number;
  bytes: number;
  isAll: boolean;
}

const none = (): Records => ({ events: [], attempts: [] });
const eventChars = (event: ReportedEvent): number =>
  200 + 17 * event.attempt_seqs.length + (event.failure_message?.length ?? 0);
const attemptChars = ({ url, body }: ReportedAttempt): number =>
  200 + url.length + (body?.length ?? 0);
const charsOf = ({ events, attempts }: Records): number =>
  events.reduce((sum, event) => sum + eventChars(event), 0) +
  attempts.reduce((sum, attempt) => sum + attemptChars(attempt), 0);

export class Outbox {
  /** How many changes to events it has taken since the object started. */
  changes = 0;
  #tail: Records;
  /** A former tail that is being reported. */
  #reporting: Records;
  #rows: number;
  /** History has the rows up to here. They go with the next change, which saves a commit. */
  #confirmed = 0;

  constructor(
    private readonly storage: DurableObjectStorage,
    [reporting = none(), tail = none()]: Records[],
    private readonly nextStamp: () => number,
  ) {
    this.#reporting = reporting;
    this.#tail = tail;
    const count = sql`SELECT count(*) AS n FROM outbox WHERE id > 0`;
    this.#rows = exec<{ n: number }>(storage, count)[0]?.n ?? 0;
  }

  get rows(): number {
    return this.#rows;
  }

  get isEmpty(): boolean {
    return this.#rows + this.#tail.events.length + this.#reporting.events.length === 0;
  }

  event(job: Job, status: EventStatus, ending?: Ending): void {
    const { replay, last } = job;
    this.changes++;
    this.#tail.events.push({
      connection_id: job.connectionId,
      seq: job.seq,
      request_seq: job.requestSeq,
      status,
      stamp: this.nextStamp(),
      attempt_seqs: job.attempts,
      response_status: last?.status ?? undefined,
      error_code: ending?.error ?? last?.error ?? undefined,
      failure_message: ending?.message ?? last?.message,
      ignored_reason: ending?.ignored,
      duplicate_of_seq: ending?.duplicateOfSeq,
      next_attempt_at: status === "SCHEDULED" || status === "HOLD" ? job.due : undefined,
      payload_seq: job.payloadSeq,
      origin_seq: replay?.originSeq,
      parent_seq: replay?.parentSeq,
      retry_kind: replay?.kind,
      operation_id: replay?.operationId,
      new_delivery_id: replay?.newDeliveryId,
    });
  }

  /** `job` is as it was when the attempt was made. Its event must follow in the same change. */
  attempt(job: Job, seq: number, { status, error, latency, method, url, body }: Attempt): void {
    this.#tail.attempts.push({
      connection_id: job.connectionId,
      seq,
      event_seq: job.seq,
      origin_seq: job.replay?.originSeq,
      number: job.attempts.length + 1,
      trigger: triggerOf(job),
      latency,
      response_status: status ?? undefined,
      error_code: error ?? undefined,
      method,
      url,
      body,
    });
  }

  /** Belongs in the transaction that made the changes. Returns what the state must hold. */
  save(): Records[] {
    if (this.#confirmed > 0)
      exec(this.storage, sql`DELETE FROM outbox WHERE id <= ${this.#confirmed}`);
    this.#confirmed = 0;
    const chars = charsOf(this.#tail);
    if (chars > TAIL_CHARS) {
      for (const row of chars <= ROW_CHARS ? [this.#tail] : split(this.#tail)) {
        exec(this.storage, sql`INSERT INTO outbox (outcomes) VALUES (${JSON.stringify(row)})`);
        this.#rows++;
      }
      this.#tail = none();
    }
    return [this.#reporting, this.#tail];
  }

  /** One page at a time may be out. Until it is confirmed, the next one repeats it. */
  read(maxBytes: number): OutboxPage {
    const page: OutboxPage = { ...none(), through: 0, rows: 0, bytes: 0, isAll: true };
    const parts = [this.#reporting];
    const query = "SELECT id, outcomes FROM outbox WHERE id > ? ORDER BY id";
    for (const [id, text] of this.storage.sql
      .exec(query, this.#confirmed)
      .raw<[number, string]>()) {
      const bytes = Buffer.byteLength(text);
      page.isAll = page.rows === 0 || page.bytes + bytes <= maxBytes;
      if (!page.isAll) break;
      parts.push(JSON.parse(text));
      Object.assign(page, { through: id, rows: page.rows + 1, bytes: page.bytes + bytes });
    }
    // Through an outage the tail stays where it is, and becomes rows as it grows.
    page.isAll &&= this.#reporting.events.length === 0 || this.#tail.events.length === 0;
    if (page.isAll && this.#tail.events.length > 0) {
      [this.#reporting, this.#tail] = [this.#tail, none()];
      parts.push(this.#reporting);
    }
    page.bytes += charsOf(this.#reporting);
    page.events = withoutOvertaken(parts.flatMap(({ events }) => events));
    page.attempts = parts.flatMap(({ attempts }) => attempts);
    return page;
  }

  confirm({ through, rows }: Pick<OutboxPage, "through" | "rows">): void {
    this.#confirmed = Math.max(this.#confirmed, through);
    this.#rows -= rows;
    this.#reporting = none();
  }
}

/** Events come first: History needs an attempt's event. */
const split = ({ events, attempts }: Records): Records[] => [
  ...splitByWeight(events, ROW_CHARS, eventChars).map((run) => ({ events: run, attempts: [] })),
  ...splitByWeight(attempts, ROW_CHARS, attemptChars).map((run) => ({ events: [], attempts: run })),
];

/** A waiting status that a later change has replaced is not worth writing. */
function withoutOvertaken(events: ReportedEvent[]): ReportedEvent[] {
  if (!events.some(({ status }) => isWaiting(status))) return events;
  const keyOf = (event: ReportedEvent): string => event.connection_id + event.seq;
  const inOrder = events.toSorted((a, b) => a.stamp - b.stamp);
  const latest = new Map(inOrder.map((event) => [keyOf(event), event]));
  return inOrder.filter((event) => !isWaiting(event.status) || latest.get(keyOf(event)) === event);
}
