import { DurableObject } from "cloudflare:workers";
import type { Env } from "../env";
import { logError } from "../log";
import type { Ending, Handover, Stream } from "../model/job";
import { TUNNEL_CLIENT_HEADER } from "../model/tunnel";
import { Alarm } from "../runtime/alarm";
import { Allowance } from "../runtime/allowance";
import { nameOf } from "../runtime/object-name";
import { Serial, within } from "../runtime/waiting";
import type { Parcel } from "../store/parcels";
import { type Breaker, isOpen } from "./breaker";
import type { Assignment, Visit } from "./dispatch";
import { Dispatcher } from "./dispatcher";
import { loadSettings } from "./settings";
import { type RateLimit, tokensLeft } from "./token-bucket";
import { Tunnel } from "./tunnel";

/** Settings are pushed on every change. This only catches up with a database that was rewound. */
const SETTINGS_MAX_AGE_MS = 60_000;
const CALL_TIMEOUT_MS = 10_000;
const RETRY_MS = 2000;
const CANCELLED: Ending = { status: "CANCELLED" };

export interface LiveStatus {
  inFlight: number;
  rate: RateLimit | null;
  tokensLeft: number | null;
  breaker: (Breaker & { open: boolean }) | null;
  tunnelConnected: boolean | null;
}

/** One per destination: owns its waiting events, its token bucket and its retries. */
export class DestinationObject extends DurableObject<Env> {
  readonly #id = nameOf(this.ctx);
  readonly #around = {
    env: this.env,
    ctx: this.ctx,
    alarm: new Alarm(this.ctx.storage),
    allowance: new Allowance(),
    tunnel: new Tunnel(this.ctx),
    errands: new Serial(),
  };
  #dispatcher: Dispatcher | undefined;
  #refreshedAt = 0;

  /** Returns once the batch is on disk. */
  async accept(handover: Handover<Parcel>): Promise<void> {
    const dispatcher = await this.#readyFor(handover.connectionId, handover.generation);
    dispatcher.book.accept(handover);
    dispatcher.tend();
  }

  /** How far a connection's events have arrived. */
  async handed(connectionId: string, generation: string): Promise<Record<Stream, number>> {
    const { book } = await this.#readyFor(connectionId, generation);
    const { routed = 0, replayed = 0 } = book.state.accounts[connectionId] ?? {};
    return { routed, replayed };
  }

  async visit(visit: Visit): Promise<Assignment> {
    return (await this.#ready()).visit(visit);
  }

  /** Reads the settings from D1. They hold from the moment that this returns. */
  async refresh(): Promise<void> {
    this.#around.allowance.renew();
    (await this.#around.errands.run(() => this.#load())).tend();
  }

  /** Returns once D1 shows all that has happened here. */
  async flush(): Promise<void> {
    const dispatcher = await this.#ready();
    dispatcher.tend();
    await dispatcher.recorder.flush();
  }

  /** Ends those of a connection's events that are waiting. With `erased`, those in flight are neither recorded nor retried. */
  async cancel(
    connectionId: string,
    seqs: number[],
    erased = false,
  ): Promise<{ cancelled: number[]; inFlight: number[] }> {
    const dispatcher = await this.#ready();
    const { book, leases } = dispatcher;
    leases.settle();
    const { cancelled, inFlight } = book.change(() => book.cancel(connectionId, seqs, CANCELLED));
    if (erased) for (const item of inFlight) item.superseded = item.erased = true;
    await this.flush();
    return {
      cancelled: cancelled.map(({ job }) => job.seq),
      inFlight: inFlight.map(({ job }) => job.seq),
    };
  }

  /** Also picks up work whose alarm was lost. */
  async status(): Promise<LiveStatus> {
    const dispatcher = await this.#ready();
    dispatcher.tend();
    const { state, settings, unreachable } = dispatcher.book;
    const { rate, type, config } = settings;
    return {
      inFlight: dispatcher.leases.inFlight,
      rate,
      tokensLeft: rate && tokensLeft(state.spends, rate, Date.now()),
      breaker: config.circuit_breaker && {
        ...state.breaker,
        open: isOpen(state.breaker, config.circuit_breaker),
      },
      tunnelConnected: type === "CLI" ? !unreachable : null,
    };
  }

  async closeTunnels(keyId: string): Promise<void> {
    this.#around.tunnel.closeOpenedWith(keyId);
    this.#dispatcher?.tend();
  }

  /** Before a stop: starts no more sends, and returns once those in flight are on disk. */
  async drain(patienceMs: number): Promise<void> {
    await (await this.#ready()).drain(patienceMs);
  }

  override async alarm(): Promise<void> {
    const { alarm } = this.#around;
    alarm.rang();
    try {
      const dispatcher = await this.#ready();
      dispatcher.book.outbox.dropConfirmed();
      dispatcher.tend();
    } catch (error) {
      logError("delivery.settings_unavailable", error, { destination_id: this.#id });
      if (!(error instanceof NoSuchDestination)) alarm.noLaterThan(Date.now() + RETRY_MS);
    }
  }

  /** A tunnel client attaches. */
  override async fetch({ headers }: Request): Promise<Response> {
    const dispatcher = await this.#ready();
    const response = this.#around.tunnel.attach(
      JSON.parse(headers.get(TUNNEL_CLIENT_HEADER) ?? "{}"),
    );
    dispatcher.tend();
    return response;
  }

  override webSocketMessage(socket: WebSocket, frame: string | ArrayBuffer): void {
    this.#around.tunnel.receive(socket, frame);
  }

  override async webSocketClose(socket: WebSocket): Promise<void> {
    this.#around.tunnel.detach(socket);
    (await this.#ready()).tend();
  }

  override webSocketError(socket: WebSocket): Promise<void> {
    return this.webSocketClose(socket);
  }

  async #readyFor(connectionId: string, generation: string): Promise<Dispatcher> {
    const fits = ({ book: { settings } }: Dispatcher): boolean =>
      settings.generation === generation && settings.routes.has(connectionId);
    const dispatcher = await this.#ready();
    if (fits(dispatcher)) return dispatcher;
    const refreshed = await this.#around.errands.run(() => this.#load());
    if (!fits(refreshed)) throw new Error("The connection's settings are out of date");
    return refreshed;
  }

  async #ready(): Promise<Dispatcher> {
    const { allowance, errands } = this.#around;
    allowance.renew();
    if (!this.#dispatcher) return errands.run(async () => this.#dispatcher ?? this.#load());
    if (Date.now() - this.#refreshedAt > SETTINGS_MAX_AGE_MS) {
      this.#refreshedAt = Date.now();
      this.refresh().catch((error) =>
        logError("delivery.settings_unavailable", error, { destination_id: this.#id }),
      );
    }
    return this.#dispatcher;
  }

  async #load(): Promise<Dispatcher> {
    this.#around.allowance.countStorageCall();
    const settings = await within(CALL_TIMEOUT_MS, loadSettings(this.env, this.#id));
    if (!settings) throw new NoSuchDestination("D1 has no such destination");
    this.#refreshedAt = Date.now();
    if (this.#dispatcher?.book.settings.generation === settings.generation)
      this.#dispatcher.apply(settings);
    else {
      this.#dispatcher?.stop();
      this.#dispatcher = new Dispatcher(this.#around, settings);
    }
    return this.#dispatcher;
  }
}

class NoSuchDestination extends Error {}
