// Which couriers a destination has, and which it should call for. Tickets on the Queue come first.
// Stand-ins take over when tickets are late or cannot be sent, and when the receiver is so slow
// that it would tie up consumers that all destinations share. No calls are made here.
import type { Visit } from "../../model/dispatch";

/** A ticket that has not become a courier by then is late. */
const TICKET_DUE_MS = 300;
/** After this it is taken for lost, and the Queue gets another chance. */
const TICKET_LOST_MS = 5000;
const STAND_IN_DUE_MS = 1000;
/** A courier with a lane free calls more often than this. */
const LOOKING_MS = 400;
const SILENT_MS = 10_000;
const MAX_AT_ONCE = 20;

interface Seen {
  at: number;
  freeLanes: number;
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
  visited({ courierId, turn, isLeaving, standIn }: Visit, held: number, now: number): void {
    if (turn === 1 && standIn === undefined) this.#tickets.shift();
    if (standIn !== undefined) this.#called.delete(standIn);
    const freeLanes = isLeaving ? 0 : Math.max(0, this.lanes - held);
    if (isLeaving && held === 0) this.#couriers.delete(courierId);
    else this.#couriers.set(courierId, { at: now, freeLanes, standIn });
  }

  queueFailed(now: number): void {
    this.#queueFailedAt = now;
  }

  /** `demand` is how many requests wait only for a lane. The caller must act on the answer. */
  recruit(demand: number, avoidQueue: boolean, now: number): Recruitment {
    this.#tickets = this.#tickets.filter((at) => at > now - TICKET_LOST_MS);
    for (const [id, { at }] of this.#couriers) if (at <= now - SILENT_MS) this.#couriers.delete(id);
    for (const [number, at] of this.#called) if (at <= now - SILENT_MS) this.#called.delete(number);
    const seen = [...this.#couriers.values()];
    const looking = seen.filter(({ at }) => at > now - LOOKING_MS);
    const freeLanes = looking.reduce((sum, courier) => sum + courier.freeLanes, 0);
    const onTime = this.#tickets.filter((at) => at > now - TICKET_DUE_MS);
    const standInsOnTime = [...this.#called.values()].filter((at) => at > now - STAND_IN_DUE_MS);
    const coming = onTime.length + standInsOnTime.length;
    const lacking = Math.ceil((demand - freeLanes) / this.lanes) - coming;
    const count = Math.max(0, Math.min(lacking, MAX_AT_ONCE));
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
