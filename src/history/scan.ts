// Walks through a selection in slices, each bounded by count and by the bytes that it inflates.
import type { Env } from "../env";
import type { Message } from "../model/message";
import { UNROUTED } from "../model/rpc/outcomes";
import { recordId } from "../model/syntax/ids";
import { inflatedSize } from "../rules/body";
import { containsText } from "../rules/values";
import { pauseForOthers } from "../runtime/waiting";
import { connectionsWith } from "../store/records/find";
import { listViews, placeOf, type Walk } from "../store/records/list";
import { loadPayloads, type PayloadKey } from "../store/records/payloads";
import type { EventView, RequestView, Views } from "../store/records/subjects";
import type { Key } from "../store/records/types";
import { payloadKeyOf } from "./records";
import type { Search } from "./selection";
import { Viewer } from "./viewer";

export type Searchable = "requests" | "events";

export interface Slice<S extends Searchable> {
  views: Views[S][];
  /** Where to go on from; null at the end. */
  next: Key | null;
}

/** More than a chunk has, so that a search opens each once. */
const SLICE_VIEWS = 5000;
const SLICE_BYTES = 8 * 2 ** 20;

/** A slice takes a handful of D1 calls, of the 1,000 that an invocation has. */
export const MAX_SLICES = 80;

export async function* slicesOf<S extends Searchable>(
  env: Env,
  selection: Search<S>,
  { dir, after }: Walk,
): AsyncGenerator<Slice<S>> {
  let matcher: Matcher | undefined;
  let next = after;
  do {
    let views: Views[S][];
    [views, matcher] = await Promise.all([
      listViews(env, selection, { dir, after: next }, SLICE_VIEWS),
      matcher ?? (selection.search && Matcher.open(env, selection)),
    ]);
    const isLast = views.length < SLICE_VIEWS;
    let done = 0;
    do {
      const part = matcher
        ? await matcher.firstOf(views.slice(done))
        : { checked: views.length, views };
      done += part.checked;
      next = isLast && done === views.length ? null : placeOf(views[done - 1] as Key);
      yield { views: part.views, next };
      if (next) await pauseForOthers();
    } while (done < views.length);
  } while (next);
}

type View = RequestView | EventView;

/** Tests payloads as the caller may see them, so that a search confirms nothing that is hidden. */
class Matcher {
  #bytes = 0;

  private constructor(
    private readonly env: Env,
    private readonly viewer: Viewer,
    private readonly search: NonNullable<Search<Searchable>["search"]>,
    private readonly sourceOf: Map<string, string>,
  ) {}

  static async open(
    env: Env,
    { subject, search = {} }: Pick<Search<Searchable>, "subject" | "search">,
  ): Promise<Matcher> {
    const [viewer, connections] = await Promise.all([
      Viewer.open(env, search.unredacted ? "whole" : "redacted"),
      subject === "events" && search.text ? connectionsWith(env.DB, {}) : [],
    ]);
    return new Matcher(
      env,
      viewer,
      search,
      new Map(connections.map((row) => [row.id, row.source_id])),
    );
  }

  /** Checks the first of the views, at least one, and gives those of them that match. */
  async firstOf<V extends View>(views: V[]): Promise<{ checked: number; views: V[] }> {
    const { text, matches } = this.search;
    const tests = views.map((view) => {
      const sent = payloadKeyOf(view);
      const arrived = { ...sent, payload_seq: undefined };
      const own: { key: PayloadKey; test: (message: Message) => boolean }[] = matches
        ? [{ key: arrived, test: matches }]
        : [];
      if (text !== undefined && !this.#idsOf(view).includes(text)) {
        own.push({
          key: sent.payload_seq === UNROUTED ? arrived : sent,
          test: (message) => containsText(message, text),
        });
      }
      return own;
    });
    const keys = tests.flat().map(({ key }) => key);
    const payloads = await loadPayloads(this.env, keys, 2);
    // The first view needs two payloads at most.
    if (payloads.length === 1 && tests[0]?.length === 2)
      payloads.push(...(await loadPayloads(this.env, keys.slice(1, 2))));

    const found: V[] = [];
    let [checked, used] = [0, 0];
    this.#bytes = 0;
    for (const own of tests) {
      if (used + own.length > payloads.length || this.#bytes > SLICE_BYTES) break;
      let passes = true;
      for (const { key, test } of own) {
        const payload = payloads[used++];
        passes &&= Boolean(
          payload &&
            (await this.viewer.view(payload, key, test, (stored) => this.#weighed(stored))),
        );
      }
      if (passes) found.push(views[checked] as V);
      checked++;
    }
    return { checked, views: found };
  }

  #weighed(message: Message): true {
    this.#bytes += inflatedSize(message);
    return true;
  }

  #idsOf(view: View): string {
    if ("id" in view) return `${view.id} ${view.owner}`;
    const { owner, seq, request_id } = view;
    return `${recordId("evt", owner, seq)} ${owner} ${request_id} ${this.sourceOf.get(owner)}`;
  }
}
