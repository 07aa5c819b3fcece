import { type Env, objectNamed } from "../../env";
import { logError } from "../../log";
import type { Ticket } from "../../model/rpc/ticket";
import type { SubrequestBudget } from "../../runtime/subrequest-budget";
import { pollUntil, type Serial, within } from "../../runtime/waiting";
import { QUEUE_SHIFT_MS } from "./courier";
import { type Demand, Roster } from "./roster";

const QUEUE_PATIENCE_MS = 500;
const LANE_PATIENCE_MS = 10_000;

interface Surroundings {
  env: Env;
  budget: SubrequestBudget;
  reads: Serial;
}

/** Makes the calls that a destination's roster asks for. */
export class Recruiter {
  readonly roster: Roster;
  /** A call that is late still holds a connection, which the object's lanes have to spare. */
  queueCall: "none" | "awaited" | "late" = "none";

  constructor(
    private readonly around: Surroundings,
    private readonly destinationId: string,
    lanes: number,
    private readonly dispatcher: { schedule(): void; readonly freeLanes: number },
  ) {
    this.roster = new Roster(lanes);
  }

  /** Returns when to call this again. */
  recruit(demand: Demand): number {
    if (this.queueCall === "awaited") return Infinity;
    const avoidQueue = demand.latencyMs > QUEUE_SHIFT_MS / 2 || this.queueCall === "late";
    const { tickets, standIns, againAt } = this.roster.recruit(demand, avoidQueue, Date.now());
    this.around.budget.countSubrequests(standIns.length + Math.sign(tickets));
    if (tickets > 0) {
      this.queueCall = "awaited";
      void this.around.reads.run(() => this.#sendTickets(tickets));
    }
    for (const number of standIns) void this.#startStandIn(number);
    return againAt;
  }

  async #sendTickets(count: number): Promise<void> {
    const body: Ticket = { type: "courier", destinationId: this.destinationId };
    const send = async (): Promise<void> => {
      try {
        await this.around.env.WORK.sendBatch(Array.from({ length: count }, () => ({ body })));
      } finally {
        this.queueCall = "none";
      }
    };
    try {
      await within(QUEUE_PATIENCE_MS, send());
    } catch (error) {
      logError("delivery.ticket_failed", error, { destination_id: this.destinationId });
      this.roster.queueFailed(Date.now());
      if (this.queueCall === "awaited") this.queueCall = "late";
    }
    this.dispatcher.schedule();
    await pollUntil(() => this.dispatcher.freeLanes >= 0, 50, LANE_PATIENCE_MS);
  }

  async #startStandIn(number: number): Promise<void> {
    const { env } = this.around;
    try {
      await objectNamed(env, env.COURIERS, `${this.destinationId}/${number}`).start();
    } catch (error) {
      logError("delivery.stand_in_failed", error, { destination_id: this.destinationId });
    }
  }
}
