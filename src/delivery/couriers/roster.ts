// Which couriers a destination has, and which it should call for. Tickets on the Queue come first.
// Stand-ins take over when tickets are late or cannot be sent, and when the receiver is so slow
// that it would tie up consumers that all destinations share. No calls are made here.
import type { Visit } from "../../model/rpc/dispatch";

/** A ticket that has not become a courier by then is late. */
const TICKET_DUE_MS = 300;
/** After this it is taken for lost, and the Queue gets another chance. */
const TICKET_LOST_MS = 5000;
const STAND_IN_DUE_MS = 1000;
/** A courier with a lane free calls more often than this. */
const LOOKING_MS = 500;
const SILENT_MS = 10_000;
const MAX_AT_ONCE = 20;
/** Jobs arrive in bursts. Those that the present couriers get through in this time need no more. */
const CATCH_UP_MS = 500;
const MAX_ROUNDS = 10;

export interface Demand {
  /** Requests that wait only for a lane. */
  waiting: number;
  /** How many more the limits allow to be open. */
  room: number;
  /** How long a request takes. */
  latencyMs: number;
}

interface Seen {
  at: number;
  /** How many requests it has. */
  held: number;
  isLeaving: boolean;
  standIn: number | undefined;
}

export interface Recruitment {
  tickets: number;
  standIns: number[];
  /** When to ask again, if the demand lasts. */
  againAt: number;
}

export class Roster {
  readonly #couriers = new Map<string, Seen>();
  /** When each unanswered ticket was sent, oldest first. */
  #tickets: number[] = [];
  /** The stand-ins that have been called and have not come yet. */
  readonly #called = new Map<number, number>();
  #queueFailedAt = -Infinity;

  constructor(private readonly lanes: number) {}

  /** `held` is how many requests the courier has after the visit. */
  visited({ courierId, turn, isLeaving = false, standIn }: Visit, held: number, now: number): void {
    if (turn === 1 && standIn === undefined) this.#tickets.shift();
    if (standIn !== undefined) this.#called.delete(standIn);
    if (isLeaving && held === 0) this.#couriers.delete(courierId);
    else this.#couriers.set(courierId, { at: now, held, isLeaving, standIn });
  }

  queueFailed(now: number): void {
    this.#queueFailedAt = now;
  }

  /** The caller must act on the answer. */
  recruit({ waiting, room, latencyMs }: Demand, avoidQueue: boolean, now: number): Recruitment {
    this.#tickets = this.#tickets.filter((at) => at > now - TICKET_LOST_MS);
    for (const [id, { at }] of this.#couriers) if (at <= now - SILENT_MS) this.#couriers.delete(id);
    for (const [number, at] of this.#called) if (at <= now - SILENT_MS) this.#called.delete(number);
    const seen = [...this.#couriers.values()];
    const looking = seen.filter(({ at, isLeaving }) => at > now - LOOKING_MS && !isLeaving);
    const couriersFor = (requests: number, each: number): number => {
      const spare = looking.reduce((sum, { held }) => sum + Math.max(0, each - held), 0);
      return Math.ceil((requests - spare) / each);
    };
    const rounds = Math.max(1, Math.min(MAX_ROUNDS, CATCH_UP_MS / latencyMs));
    const needed = Math.min(
      couriersFor(waiting, rounds * this.lanes),
      couriersFor(room, this.lanes),
    );
    const onTime = this.#tickets.filter((at) => at > now - TICKET_DUE_MS);
    const standInsOnTime = [...this.#called.values()].filter((at) => at > now - STAND_IN_DUE_MS);
    const coming = onTime.length + standInsOnTime.length;
    const count = Math.max(0, Math.min(needed - coming, MAX_AT_ONCE));
    const againAt = (onTime[0] ?? now) + TICKET_DUE_MS;
    const queueIsLate =
      onTime.length < this.#tickets.length || this.#queueFailedAt > now - TICKET_LOST_MS;
    if (!queueIsLate && !avoidQueue) {
      this.#tickets.push(...Array<number>(count).fill(now));
      return { tickets: count, standIns: [], againAt };
    }
    const busy = new Set([...seen.map(({ standIn }) => standIn), ...this.#called.keys()]);
    const standIns: number[] = [];
    for (let number = 0; standIns.length < count; number++)
      if (!busy.has(number)) standIns.push(number);
    for (const number of standIns) this.#called.set(number, now);
    return { tickets: 0, standIns, againAt };
  }
}
