import type { Source } from "../../client/api.generated";
import type { Filter } from "../../model/schemas/rules";
import { ApiError, type Client } from "../client";
import { warn } from "../terminal/output";

/** If the instance cannot be reached, the route goes when its lease ends. */
const END_TIMEOUT_MS = 5000;

/** One source's listener on the instance. It is made again if it has expired meanwhile. */
export class TemporaryRoute {
  #id?: string;

  constructor(
    private readonly client: Client,
    readonly source: Source,
    private readonly filter: Filter | undefined,
  ) {}

  /** The id of its destination. */
  async ensure(): Promise<string> {
    try {
      if (this.#id) return (await this.renew()).id;
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
      const advice = "Webhooks of the meantime are in `fasthook requests list`.";
      warn(`The route from ${this.source.name} was gone, and is made again. ${advice}`);
      this.#id = undefined;
    }
    const body = { source_id: this.source.id, filter: this.filter };
    this.#id = (await this.client.POST("/listeners", { body })).id;
    return this.#id;
  }

  renew(): Promise<{ id: string }> {
    return this.client.POST("/listeners/{id}/renew", { params: { id: `${this.#id}` } });
  }

  async replay(eventId: string): Promise<void> {
    const params = { id: `${this.#id}` };
    await this.client.POST("/listeners/{id}/replay", { params, body: { event_id: eventId } });
  }

  async end(): Promise<void> {
    if (!this.#id) return;
    const [params, signal] = [{ id: this.#id }, AbortSignal.timeout(END_TIMEOUT_MS)];
    await this.client
      .DELETE("/listeners/{id}", { params, signal })
      .catch(() => warn(`The route from ${this.source.name} will go by itself within a minute.`));
  }
}
