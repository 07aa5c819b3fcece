// Changes to events that come from the API. An event replay is a new, waiting event in its
// delivery. Its connection follows replays with a cursor, so their `seq`s rise in order of commit.
import type { Env } from "../../env";
import { type RetryKind, WAITING_STATUSES } from "../../model/vocabulary";
import { check, requireConverted, unconverted } from "../chunks/conflict";
import { commit, type Edit, planEdits } from "../chunks/replace";
import { all, among, batch, CLOCK, each, type Sql, sql } from "../sql";
import { deliveryKeyOf } from "./find";
import { listViews, OLDEST_FIRST } from "./list";
import { retrying } from "./retrying";
import type { EventView } from "./subjects";
import { type Delivery, type Key, originOf, type StoredEvent } from "./types";

type Target = Pick<EventView, "owner" | "seq" | "origin_seq">;

interface Change {
  /**
   * Called with each event that still exists, as it now is. Returns whether it changed anything.
   */
  apply(event: StoredEvent, delivery: Delivery, owner: string): boolean;
  /** Runs before each transaction's events are applied. */
  begin?(owners: string[]): Promise<void>;
  /** Further statements for that transaction. */
  statements?(): Sql[];
  committed?(): void;
}

async function changeEvents(env: Env, targets: Target[], change: Change): Promise<void> {
  const left = Map.groupBy(targets, (target) => target.owner + originOf(target));
  await retrying(env, async () => {
    let done: string[] = [];
    const prepare = async (edits: Edit<"deliveries">[]): Promise<void> => {
      done = [];
      await change.begin?.([...new Set(edits.map(({ owner }) => owner))]);
    };
    const edit = ({ owner, items, seqs }: Edit<"deliveries">): boolean => {
      let changed = false;
      for (const seq of seqs) {
        done.push(owner + seq);
        const delivery = items.get(seq)?.record;
        for (const target of left.get(owner + seq) ?? []) {
          const event = delivery?.events.find((stored) => stored.seq === target.seq);
          if (delivery && event && change.apply(event, delivery, owner)) changed = true;
        }
      }
      return changed;
    };
    const keys = [...left.values()].map((own) => deliveryKeyOf(own[0] as Target));
    for await (const replacements of planEdits(env, "deliveries", keys, { prepare, edit })) {
      await commit(env, replacements, change.statements?.());
      change.committed?.();
      for (const name of done) left.delete(name);
    }
  });
}

export interface ReplayOptions {
  kind: RetryKind;
  operationId?: string;
  /** A replay of an event that has an id of its own gets one in any case. */
  newDeliveryId?: boolean;
  /** Decides on each event as it is at the moment of writing. */
  wanted?(event: StoredEvent, delivery: Delivery, owner: string): boolean;
  /** More for each transaction, given its replays. A failed `check` in it makes all start over. */
  statements?(replays: AddedReplay[]): Sql[];
}

export interface AddedReplay extends Key {
  parent_seq: number;
  origin_seq: number;
}

/** Adds a waiting replay of each event that exists and is wanted, in their order. */
export async function addEventReplays(
  env: Env,
  events: Target[],
  options: ReplayOptions,
): Promise<AddedReplay[]> {
  const added: AddedReplay[] = [];
  let pending: AddedReplay[] = [];
  let heads = new Map<string, { head: number; next: number }>();
  await changeEvents(env, events, {
    async begin(owners) {
      const rows = await all<{ id: string; head: number; next: number }>(
        env.DB,
        sql`SELECT id, replay_head AS head, max(replay_head, replayed_seq, routed_seq,
          ${CLOCK}) | 1 AS next
          FROM connections WHERE id IN ${among(owners)}`,
      );
      [heads, pending] = [new Map(rows.map((row) => [row.id, row])), []];
    },
    apply(event, delivery, owner) {
      const counter = heads.get(owner);
      if (!counter || options.wanted?.(event, delivery, owner) === false) return false;
      const latest = delivery.events.at(-1)?.seq ?? 0;
      counter.next = Math.max(counter.next, latest + 1 - (latest % 2)) + 2;
      const links = { seq: counter.next, parent_seq: event.seq, origin_seq: delivery.seq };
      delivery.events.push({
        ...links,
        request_seq: event.request_seq,
        request_id: event.request_id,
        payload_seq: event.payload_seq,
        status: "QUEUED",
        stamp: 0,
        retry_kind: options.kind,
        operation_id: options.operationId,
        new_delivery_id: options.newDeliveryId || event.new_delivery_id,
        attempts: [],
      });
      pending.push({ owner, ...links });
      return true;
    },
    statements() {
      const moved = [...new Set(pending.map(({ owner }) => owner))].map((id) => ({
        id,
        ...heads.get(id),
      }));
      return [
        check(sql`NOT EXISTS (SELECT 1 FROM ${each(moved)} m CROSS JOIN connections c
          ON c.id = m.value ->> 'id' AND c.replay_head != m.value ->> 'head')`),
        sql`UPDATE connections SET replay_head = m.value ->> 'next' FROM ${each(moved)} m
          WHERE connections.id = m.value ->> 'id'`,
        ...(options.statements?.(pending) ?? []),
      ];
    },
    committed() {
      for (const replay of pending) added.push(replay);
    },
  });
  return added;
}

/** Takes failed events out of `unresolved`. Safe to repeat. */
export const dismissEvents = (env: Env, events: Target[], statements?: Sql[]): Promise<void> =>
  changeEvents(env, events, {
    apply(event) {
      if (event.status !== "FAILED" || event.dismissed) return false;
      event.dismissed = true;
      return true;
    },
    statements: () => statements ?? [],
  });

/**
 * A connection's waiting events that its destination has yet to learn of: event replays beyond
 * `after`, and following a restore, all events up to `adoptThrough`.
 */
export async function eventsToHandOver(
  env: Env,
  connectionId: string,
  { after, adoptThrough, limit }: { after: number; adoptThrough: number; limit: number },
): Promise<EventView[]> {
  const ofFormat1 = sql`r.seq IN (SELECT request_seq FROM format1_events
    WHERE connection_id = ${connectionId} AND seq > ${after} AND (seq % 2 = 1
      OR seq <= ${adoptThrough})
      AND facet ->> 0 IN ${among(WAITING_STATUSES)} ORDER BY seq LIMIT 500)`;
  await retrying(env, async () =>
    requireConverted((await batch(env.DB, [unconverted(ofFormat1)]))[0]),
  );
  const waiting = { subject: "events" as const, owners: [connectionId], from: after + 1 };
  const adopted =
    after < adoptThrough
      ? await listViews(
          env,
          { ...waiting, facets: [{ status: WAITING_STATUSES }], to: adoptThrough + 1 },
          OLDEST_FIRST,
          limit,
        )
      : [];
  if (adopted.length > 0) return adopted;
  const facets = [{ status: WAITING_STATUSES, is_event_replay: [true] }];
  return listViews(env, { ...waiting, facets }, OLDEST_FIRST, limit);
}
