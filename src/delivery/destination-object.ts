import { DurableObject } from "cloudflare:workers";
import type { Env } from "../env";
import { logError } from "../log";
import type {
  DestinationCalls,
  KeyBacklog,
  PullAnswer,
  PullRequest,
  Receipt,
} from "../model/rpc/delivery-calls";
import type { Assignment, Dispatch, LiveStatus, Visit } from "../model/rpc/dispatch";
import type { EventPayload, Handover, Stream } from "../model/rpc/job";
import { TUNNEL_CLIENT_HEADER } from "../model/rpc/tunnel";
import { keyText } from "../rules/keys";
import { Alarm } from "../runtime/alarm";
import { nameOf } from "../runtime/object-name";
import { upgradeStorage } from "../runtime/storage-steps";
import { SubrequestBudget } from "../runtime/subrequest-budget";
import { Serial } from "../runtime/waiting";
import { Dispatcher, type Surroundings } from "./dispatcher";
import { pull } from "./pulling";
import { STORAGE_STEPS } from "./scheduler/storage-steps";
import { loadSettings } from "./settings";
import { Tunnel } from "./tunnel";

/** Settings are pushed on every change. This only catches up with a database that was rewound. */
const SETTINGS_MAX_AGE_MS = 60_000;
const RETRY_MS = 2000;

class NoSuchDestination extends Error {}

/** One per destination. It keeps its settings current, and passes each call to its dispatcher. */
export class DestinationObject extends DurableObject<Env> implements DestinationCalls {
  readonly #id = nameOf(this.ctx);
  readonly #around: Surroundings = {
    env: this.env,
    ctx: this.ctx,
    alarm: new Alarm(this.ctx.storage),
    budget: new SubrequestBudget(),
    tunnel: new Tunnel(this.ctx),
    reads: new Serial(),
  };
  #dispatcher: Dispatcher | undefined;
  #refreshedAt = 0;

  async accept(handover: Handover<EventPayload>): Promise<void> {
    const { budget, reads } = this.#around;
    for (;;) {
      const dispatcher = await this.#readyFor(handover.connectionId, handover.generation);
      const rules = dispatcher.settings.connections.get(handover.connectionId)?.keys;
      // Jobs that were routed under earlier rules take the keys of the present ones.
      const stale = handover.arrivals.flatMap(({ job, ending }) => {
        const keys = ending ? {} : rules?.known(job);
        if (job.orderKey ?? job.fairKey) Object.assign(job, keys);
        return keys ? [] : job;
      });
      if (!rules || stale.length === 0) {
        dispatcher.scheduler.accept(handover);
        return dispatcher.schedule();
      }
      const computed = await reads.run(() => budget.call(rules.compute(this.env, stale)));
      for (const job of stale) Object.assign(job, computed.get(job.seq));
    }
  }

  async handed(connectionId: string, generation: string): Promise<Record<Stream, number>> {
    return (await this.#readyFor(connectionId, generation)).scheduler.handed(connectionId);
  }

  async visit(visit: Visit): Promise<Assignment> {
    return (await this.#ready()).visit(visit);
  }

  async pull(request: PullRequest): Promise<{ pullId: string; dispatches: Dispatch[] }> {
    return pull(await this.#ready(), request);
  }

  async answer(answers: [Receipt, PullAnswer][]): Promise<number> {
    const dispatcher = await this.#ready();
    const valid = dispatcher.scheduler.answer(answers);
    dispatcher.schedule();
    return valid;
  }

  async refresh(): Promise<void> {
    this.#around.budget.renew();
    const dispatcher = await this.#around.reads.run(() => this.#load());
    dispatcher.schedule();
    await dispatcher.leasesAheadLapsed();
  }

  async flush(): Promise<void> {
    const dispatcher = await this.#ready();
    dispatcher.schedule();
    await dispatcher.reporter.flush();
  }

  async cancel(
    connectionId: string,
    seqs: number[],
    erased = false,
  ): Promise<{ cancelled: number[]; inFlight: number[] }> {
    const dispatcher = await this.#ready();
    const result = dispatcher.scheduler.cancel(connectionId, seqs, erased ? "erased" : undefined);
    await this.flush();
    if (erased && result.inFlight.length > 0) await dispatcher.leasesAheadLapsed();
    return result;
  }

  async status(): Promise<LiveStatus> {
    const dispatcher = await this.#ready();
    dispatcher.schedule();
    const tunnelConnected = dispatcher.kind.needsTunnel ? dispatcher.isReachable : null;
    return { ...dispatcher.scheduler.status(), tunnelConnected };
  }

  async longestKeys(limit: number): Promise<KeyBacklog[]> {
    const { scheduler, settings } = await this.#ready();
    return [...settings.connections]
      .filter(([, { keys }]) => keys.fair)
      .flatMap(([connection_id]) =>
        scheduler
          .longestKeys(connection_id, limit)
          .map(({ key, backlog }) => ({ connection_id, key: keyText(key), backlog })),
      )
      .sort((a, b) => b.backlog - a.backlog)
      .slice(0, limit);
  }

  async closeTunnels(keyId: string): Promise<void> {
    this.#around.tunnel.closeOpenedWith(keyId);
    this.#dispatcher?.schedule();
  }

  async drain(patienceMs: number): Promise<void> {
    await (await this.#ready()).drain(patienceMs);
  }

  override async alarm(): Promise<void> {
    const { alarm } = this.#around;
    alarm.rang();
    try {
      const dispatcher = await this.#ready();
      dispatcher.scheduler.reports.dropConfirmed();
      dispatcher.schedule();
    } catch (error) {
      logError("delivery.settings_unavailable", error, { destination_id: this.#id });
      if (!(error instanceof NoSuchDestination)) alarm.noLaterThan(Date.now() + RETRY_MS);
    }
  }

  /** A tunnel client attaches. */
  override async fetch({ headers }: Request): Promise<Response> {
    const dispatcher = await this.#ready();
    const client = JSON.parse(headers.get(TUNNEL_CLIENT_HEADER) ?? "{}");
    const response = this.#around.tunnel.attach(client);
    dispatcher.schedule();
    return response;
  }

  override webSocketMessage(socket: WebSocket, frame: string | ArrayBuffer): void {
    this.#around.tunnel.receive(socket, frame);
  }

  override async webSocketClose(socket: WebSocket): Promise<void> {
    this.#around.tunnel.detach(socket);
    (await this.#ready()).schedule();
  }

  override webSocketError(socket: WebSocket): Promise<void> {
    return this.webSocketClose(socket);
  }

  async #readyFor(connectionId: string, generation: string): Promise<Dispatcher> {
    const fits = ({ settings }: Dispatcher): boolean =>
      settings.generation === generation && settings.connections.has(connectionId);
    const dispatcher = await this.#ready();
    if (fits(dispatcher)) return dispatcher;
    const refreshed = await this.#around.reads.run(() => this.#load());
    if (!fits(refreshed)) throw new Error("The connection's settings are out of date");
    return refreshed;
  }

  async #ready(): Promise<Dispatcher> {
    const { budget, reads } = this.#around;
    budget.renew();
    if (!this.#dispatcher) return reads.run(async () => this.#dispatcher ?? this.#load());
    if (Date.now() - this.#refreshedAt > SETTINGS_MAX_AGE_MS) {
      this.#refreshedAt = Date.now();
      this.refresh().catch((error) =>
        logError("delivery.settings_unavailable", error, { destination_id: this.#id }),
      );
    }
    return this.#dispatcher;
  }

  async #load(): Promise<Dispatcher> {
    const settings = await this.#around.budget.call(loadSettings(this.env, this.#id));
    if (!settings) throw new NoSuchDestination("D1 has no such destination");
    this.#refreshedAt = Date.now();
    if (this.#dispatcher?.settings.generation === settings.generation)
      this.#dispatcher.apply(settings);
    else {
      this.#dispatcher?.stop();
      upgradeStorage(this.ctx.storage, STORAGE_STEPS);
      this.#dispatcher = new Dispatcher(this.#around, settings);
    }
    return this.#dispatcher;
  }
}
