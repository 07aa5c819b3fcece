import { PROVIDERS, type Provider } from "../../model/provider-table";
import type { Data } from "../../model/schemas/history";
import { eventType } from "../../model/syntax/event-type";
import { ApiError, type Client } from "../client";

/** A request, an event, an attempt or the like. */
export interface Labelled {
  source_id?: string | null;
  connection_id?: string | null;
  destination_id?: string | null;
  data?: Data | null;
}

export const providerOf = (sourceType: string | undefined): Provider | undefined =>
  (PROVIDERS as Record<string, Provider>)[sourceType ?? ""];

/** The names behind the ids in records. Each is looked up once; a deleted one keeps its id. */
export class Labels {
  readonly #known = new Map<string, { name: string; type?: string }>();

  constructor(private readonly client: Client) {}

  async learn(records: Labelled[]): Promise<this> {
    // A connection comes with both its ends.
    await this.#lookUp(records, "connection");
    await Promise.all([this.#lookUp(records, "source"), this.#lookUp(records, "destination")]);
    return this;
  }

  async #lookUp(records: Labelled[], kind: "source" | "connection" | "destination"): Promise<void> {
    const ids = new Set(records.flatMap((record) => record[`${kind}_id`] ?? []));
    const fetchOne = async (id: string): Promise<void> => {
      try {
        const found = await this.client.GET(`/${kind}s/{id}`, { params: { id } });
        const ends = "source" in found ? [found.source, found.destination] : [];
        for (const record of [found, ...ends]) this.#known.set(record.id, record);
      } catch (error) {
        if (!(error instanceof ApiError && error.status === 404)) throw error;
        this.#known.set(id, { name: id });
      }
    };
    await Promise.all([...ids].filter((id) => !this.#known.has(id)).map(fetchOne));
  }

  name(id: string): string {
    return this.#known.get(id)?.name ?? id;
  }

  /** Null for a record that came without its payload. */
  type({ source_id, data }: Labelled): string | null {
    return data ? eventType(data, providerOf(this.#known.get(source_id ?? "")?.type)) : null;
  }
}
