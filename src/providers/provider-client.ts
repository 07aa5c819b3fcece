// Asks providers for their public keys, and remembers the answers. Only text is kept, because the
// requests of an isolate may not share promises.

export type Fetcher = (url: string, init: RequestInit) => Promise<Response>;

const TIMEOUT_MS = 4000;
const KEEP_MS = 3_600_000;
const MAX_KEPT = 100;

export interface Answer {
  /** If not, the provider says that the question is wrong, and asking again will not help. */
  ok: boolean;
  text: string;
}

export class ProviderClient {
  /** Oldest first. */
  readonly #kept = new Map<string, { text: string; at: number }>();

  constructor(private readonly fetcher: Fetcher) {}

  /** Throws if the provider is unavailable, so that the sender is told to try again. */
  async ask(url: string, json?: string): Promise<Answer> {
    const post = { method: "POST", headers: { "content-type": "application/json" }, body: json };
    const response = await this.fetcher(url, {
      ...(json !== undefined && post),
      // A redirect could lead off the provider's hosts.
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const text = await response.text();
    if (response.status >= 500 || response.status === 408 || response.status === 429)
      throw new Error(`${new URL(url).host} answered ${response.status}`);
    return { ok: response.ok, text };
  }

  /** `ask`, unless the same question had a good answer within `maxAge`. */
  async recall(url: string, options: { json?: string; maxAge?: number } = {}): Promise<Answer> {
    const { json, maxAge = KEEP_MS } = options;
    const question = `${url} ${json}`;
    const kept = this.#kept.get(question);
    if (kept && Date.now() - kept.at < maxAge) return { ok: true, text: kept.text };
    const answer = await this.ask(url, json);
    if (!answer.ok) return answer;
    this.#kept.delete(question);
    this.#kept.set(question, { text: answer.text, at: Date.now() });
    const [oldest] = this.#kept.keys();
    if (oldest && this.#kept.size > MAX_KEPT) this.#kept.delete(oldest);
    return answer;
  }
}

export const sharedClient = new ProviderClient((url, init) => fetch(url, init));
