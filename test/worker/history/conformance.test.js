// What History promises, whatever its storage: after any run of changes, merges and crashes, every
// read gives what plain lists in memory give. A crash fails a call before or after it takes effect.
import { env } from "cloudflare:workers";
import { expect, inject, test } from "vitest";
import { archiveRun } from "../../../src/store/chunks/merge";
import { append } from "../../../src/store/log/append";
import { formatFacet } from "../../../src/store/log/entries";
import { readLog } from "../../../src/store/log/read";
import { waitingByConnection } from "../../../src/store/records/backlog";
import { expireChunk } from "../../../src/store/records/expire";
import { attemptAt, eventsAt } from "../../../src/store/records/find";
import { listViews, placeOf } from "../../../src/store/records/list";
import { requestWithId } from "../../../src/store/records/look-up";
import { payloadRuns } from "../../../src/store/records/payloads";
import { eraseFamilies } from "../../../src/store/records/remove";
import { addEventReplays, dismissEvents } from "../../../src/store/records/replays";
import { recordExecutions, recordReports } from "../../../src/store/records/reports";
import { sweepDeletes } from "../../../src/store/records/sweep";
import { tally } from "../../../src/store/records/tally";
import { indexNext } from "../../../src/store/search/indexing";
import { rangesHolding } from "../../../src/store/search/query";
import { Random } from "../../faults/worker/random";
import { range } from "../../support/gateway";
import { objectKeys } from "../../support/storage";
import { PlainHistory } from "./model";

const SEEDS = range(inject("historySeeds"));
const STEPS = 70;
const STATUSES = [
  "QUEUED",
  "SCHEDULED",
  "HOLD",
  "SUCCESSFUL",
  "SUCCESSFUL",
  "FAILED",
  "FAILED",
  "CANCELLED",
];
const rows = async (query, ...values) =>
  (
    await env.DB.prepare(query)
      .bind(...values)
      .all()
  ).results;
const originOf = (record) => record.origin_seq ?? record.seq;

class Crash extends Error {}

class Run {
  /** Times of receipt lead the clock, so that records spread over minutes, hours and days. */
  now = Date.now();
  serial = 0;
  sent = [];
  reports = [];

  constructor(seed) {
    const random = new Random(seed);
    this.random = () => random.next();
    this.sources = ["a", "b"].map((name) => `src_${seed}${name}`);
    this.sourceOf = Object.fromEntries(
      range(3).map((n) => [`web_${seed}c${n}`, this.sources[n % 2]]),
    );
    this.connections = Object.keys(this.sourceOf);
    this.plain = new PlainHistory(this.sourceOf);
  }

  below = (limit) => Math.floor(this.random() * limit);
  pick = (items) => items[this.below(items.length)];
  some = (items, most) =>
    [...new Set(range(1 + this.below(most)).map(() => this.pick(items)))].filter(Boolean);

  /** Runs `work` with calls that may fail, and then again with sound ones, as its caller would. */
  async withCrashes(work) {
    const failing =
      (target, method) =>
      async (...values) => {
        const chance = this.random();
        if (chance < 0.04) throw new Crash();
        const result = await target[method](...values);
        if (chance < 0.12) throw new Crash();
        return result;
      };
    const { DB, BUCKET } = env;
    const unsound = {
      ...env,
      DB: { prepare: (text) => DB.prepare(text), batch: failing(DB, "batch") },
      BUCKET: Object.fromEntries(
        ["get", "put", "delete"].map((name) => [name, failing(BUCKET, name)]),
      ),
    };
    try {
      return await work(unsound);
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
      return work(env);
    }
  }

  entry(source_id, fields, replay) {
    this.now += this.pick([0, 0, 1, 300, 20_000, 70_000, 2_000_000, 30_000_000]);
    const n = this.serial++;
    const body = JSON.stringify({
      order: `order-${n}`,
      text: "é\n".repeat(this.pick([0, 10, 5000])),
    });
    const status = replay || this.random() < 0.9 ? "accepted" : "rejected";
    const facet = formatFacet({ status, verified: n % 3 === 0, retry_kind: replay && "single" });
    const head = JSON.stringify({ method: "POST", path: "/", query: "", headers: {} });
    const id = `req_${this.now.toString(36)}${n}${source_id}`;
    return {
      id,
      source_id,
      facet,
      ingested_at: this.now,
      head,
      body,
      size: body.length,
      object_key: null,
      ...fields,
    };
  }

  async store(entries) {
    const isNew = ({ id }) => !this.sent.some((entry) => entry.id === id);
    const fresh = entries.filter(isNew);
    await this.withCrashes((bindings) => append(bindings, entries));
    for (const entry of fresh) {
      const { seq } = await requestWithId(env, entry.id);
      const { id, source_id: owner, origin_seq, body } = entry;
      const [status, verified, retry_kind] = JSON.parse(entry.facet);
      expect(seq).toBeGreaterThan(this.sent.findLast((sent) => sent.source_id === owner)?.seq ?? 0);
      this.sent.push({ ...entry, seq });
      this.plain.requests.push({
        id,
        owner,
        seq,
        origin_seq,
        body,
        status,
        verified: verified === 1,
        retry_kind: retry_kind ?? undefined,
      });
    }
  }

  changes = {
    append: () => {
      const stored = this.sent.filter(({ id }) =>
        this.plain.requests.some((request) => request.id === id),
      );
      const repeats = this.random() < 0.4 ? this.some(stored, 3) : [];
      return this.store([
        ...repeats,
        ...range(1 + this.below(8)).map(() => this.entry(this.pick(this.sources))),
      ]);
    },
    replayRequest: () => {
      const entries = this.some(this.plain.requests, 2).map((parent) =>
        this.entry(
          parent.owner,
          { origin_seq: originOf(parent), detail: JSON.stringify({ parent_id: parent.id }) },
          true,
        ),
      );
      return entries.length > 0 && this.store(entries);
    },
    report: async () => {
      const owner = this.pick(this.connections);
      const requests = this.sent.filter(({ source_id }) => source_id === this.sourceOf[owner]);
      const replays = this.plain.events.filter(
        (event) => event.owner === owner && event.parent_seq,
      );
      const report = { events: [], attempts: [], cursors: [] };
      for (const { seq, request_seq = seq, origin_seq, parent_seq } of [
        ...this.some(requests, 10),
        ...this.some(replays, 2),
      ]) {
        const stamp = (this.now + this.below(1000)) * 1000 + this.serial++;
        const links = { connection_id: owner, origin_seq };
        const retry_kind = origin_seq && "single";
        report.events.push({
          ...links,
          seq,
          request_seq,
          parent_seq,
          retry_kind,
          stamp,
          status: this.pick(STATUSES),
          error_code: "TIMEOUT",
        });
        const body = "reply ".repeat(this.pick([1, 1, 2000]));
        const attempt = {
          seq: stamp,
          event_seq: seq,
          number: 1,
          trigger: "INITIAL",
          latency: this.below(900),
          method: "POST",
          url: "/",
          body,
        };
        if (this.random() < 0.7)
          report.attempts.push({
            ...links,
            ...attempt,
            error_code: this.pick([undefined, "TIMEOUT"]),
          });
      }
      // An old report comes again, as after a lost answer.
      const given = [report, ...(this.random() < 0.3 ? this.some(this.reports, 1) : [])];
      this.reports.push(report);
      await this.withCrashes((bindings) => recordReports(bindings, given));
      for (const event of given.flatMap(({ events }) => events)) this.plain.report(event);
      for (const attempt of given.flatMap(({ attempts }) => attempts)) this.plain.attempt(attempt);
    },
    transform: async () => {
      const owner = this.pick(this.connections);
      const requests = this.some(
        this.plain.requests.filter((request) => request.owner === this.sourceOf[owner]),
        4,
      );
      const output = { head: "{}", body: `output ${this.serial++}`, size: 1, object_key: null };
      const runs = requests.map(({ seq }) => ({
        connection_id: owner,
        seq,
        request_seq: seq,
        transformation_id: "trs",
        logs: [],
        output,
      }));
      await this.withCrashes((bindings) => recordExecutions(bindings, runs));
      for (const { seq, id } of requests) {
        this.plain.executions = this.plain.executions.filter(
          (run) => run.owner !== owner || run.seq !== seq,
        );
        this.plain.executions.push({ owner, seq, request_id: id, body: output.body });
      }
    },
    replayEvents: async () => {
      const events = this.some(this.plain.events, 4);
      const added = await addEventReplays(env, events, { kind: "single" });
      expect(added).toHaveLength(events.length);
      for (const replay of added) {
        const { request_seq, request_id } = events.find(
          (e) => e.owner === replay.owner && e.seq === replay.parent_seq,
        );
        this.plain.events.push({
          ...replay,
          request_seq,
          request_id,
          status: "QUEUED",
          stamp: 0,
          retry_kind: "single",
        });
      }
    },
    dismiss: async () => {
      const events = this.some(
        this.plain.events.filter(({ status }) => status === "FAILED"),
        2,
      );
      await this.withCrashes((bindings) => dismissEvents(bindings, events));
      for (const event of events) event.dismissed = true;
    },
    merge: async () => {
      for (const owner of this.some([...this.sources, ...this.connections], 4)) {
        const collection =
          owner in this.sourceOf
            ? this.pick(["deliveries", "deliveries", "executions"])
            : "requests";
        const chunks = await rows(
          "SELECT id FROM chunks WHERE collection = ? AND owner = ? ORDER BY first_key",
          collection,
          owner,
        );
        const start = this.below(chunks.length);
        const run = chunks.slice(start, start + 1 + this.below(3)).map(({ id }) => id);
        await this.withCrashes((bindings) => archiveRun(bindings, run));
      }
    },
    index: () => this.withCrashes(indexNext),
    sweep: () => this.withCrashes(sweepDeletes),
    erase: async () => {
      for (const request of this.some(this.plain.requests, 1)) {
        await this.withCrashes((bindings) =>
          eraseFamilies(bindings, request.owner, [originOf(request)]),
        );
        this.plain.remove(request.owner, [originOf(request)]);
      }
    },
    expire: () =>
      this.expire((this.plain.requests[this.below(this.plain.requests.length / 2)]?.seq ?? 0) + 1),
  };

  async expire(cutoff) {
    for (const owner of this.sources) {
      const chunk = { owner, from: 0, to: 9e15, cutoff, routed: 9e15 };
      await this.withCrashes((bindings) => expireChunk(bindings, chunk));
      this.plain.remove(owner, this.plain.expired(owner, cutoff));
    }
  }

  selection() {
    const subject = this.pick(["requests", "events", "events", "attempts", "executions"]);
    const facets = {
      requests: [{ status: ["accepted"] }, { verified: [true] }, { retry_kind: [undefined] }],
      events: [{ status: ["FAILED", "HOLD"] }, { unresolved: [true] }, { retry_kind: ["single"] }],
      attempts: [{ status: ["FAILED"] }],
      executions: [],
    }[subject];
    const all = subject === "requests" ? this.sources : this.connections;
    const bound = () =>
      this.random() < 0.5 ? undefined : (this.pick(this.plain[subject])?.seq ?? 0) + this.below(2);
    const owners = this.random() < 0.5 ? undefined : this.some(all, 2);
    return {
      subject,
      owners,
      facets: this.random() < 0.5 ? [] : this.some(facets, 1),
      from: bound(),
      to: bound(),
    };
  }

  async compareLists() {
    const selection = this.selection();
    const expected = this.plain.select(selection);
    const brief = ({ owner, seq, status, unresolved, request_id }) => [
      owner,
      seq,
      status,
      unresolved,
      request_id,
    ];
    const [dir, limit, listed] = [this.pick(["asc", "desc"]), this.pick([3, 10, 500]), []];
    for (let page = { length: limit }; page.length === limit; listed.push(...page)) {
      page = await listViews(
        env,
        selection,
        { dir, after: listed.length ? placeOf(listed.at(-1)) : null },
        limit,
      );
    }
    expect((dir === "asc" ? listed : listed.reverse()).map(brief)).toEqual(expected.map(brief));

    const by = this.pick(["all", "owner", 5, 60, 300, 3600, 86_400]);
    const bucketOf = ({ owner, seq }) => ({ all: 0, owner })[by] ?? Math.floor(seq / 1e6 / by) * by;
    const tallies = await tally(env, selection, by);
    const counted = tallies.flatMap(({ bucket, facet, n }) =>
      range(n).map(() => `${bucket} ${facet.status}`),
    );
    expect(counted.sort()).toEqual(
      expected.map((view) => `${bucketOf(view)} ${view.status}`).sort(),
    );
  }

  async compareRecords() {
    const { plain } = this;
    for (const { id, body, source_id, seq } of this.some(this.sent, 4)) {
      const exists = plain.requests.some((request) => request.id === id);
      expect((await requestWithId(env, id))?.seq).toBe(exists ? seq : undefined);
      const ranges = await rangesHolding(env, [JSON.parse(body).order]);
      if (exists)
        expect(ranges.some((r) => r.owner === source_id && r.from <= seq && seq <= r.to)).toBe(
          true,
        );
    }
    const keys = [
      ...plain.requests.map(({ owner, seq }) => ({ owner, request_seq: seq })),
      ...plain.executions.map(({ owner, seq }) => ({ owner, request_seq: seq, payload_seq: seq })),
    ];
    const payloads = (await Array.fromAsync(payloadRuns(env, keys))).flat();
    expect(payloads.map(({ body }) => body)).toEqual(
      [...plain.requests, ...plain.executions].map(({ body }) => body),
    );
    for (const { owner, seq, status } of this.some(plain.events, 3)) {
      expect(await eventsAt(env, [{ owner, seq }])).toMatchObject([{ seq, status }]);
    }
    for (const { owner, seq, body } of this.some(plain.attempts, 2))
      expect((await attemptAt(env, { owner, seq })).body).toBe(body);

    const source = this.pick(this.sources);
    const accepted = plain.requests.filter(
      ({ owner, status }) => owner === source && status === "accepted",
    );
    const logged = [];
    for (let read = { last: 0 }; !read.isAll; logged.push(...read.entries))
      read = await readLog(env, source, read.last, 9e15);
    expect(logged.map(({ id, body }) => [id, body])).toEqual(
      accepted.map(({ id, body }) => [id, body]),
    );
    for (const { connection_id, count, unrouted } of await waitingByConnection(env)) {
      expect(count - unrouted).toBe(plain.waitingOf(connection_id).length);
    }
  }
}

const CHANGES = [
  "append",
  "append",
  "append",
  "report",
  "report",
  "report",
  "report",
  "merge",
  "merge",
  "merge",
];

test.each(SEEDS)(
  "seed %i reads like plain lists, and leaves nothing once all is erased",
  async (seed) => {
    const run = new Run(seed);
    for (const id of run.sources) {
      await rows(
        `INSERT INTO sources (id, name, token, type, config, created_at, updated_at)
          VALUES (?1, ?1, ?1, '', '{}', 0, 0)`,
        id,
      );
    }
    for (const [id, source] of Object.entries(run.sourceOf)) {
      const columns = `id, name, source_id, destination_id, rules, changed_seq, routed_seq,
        created_at, updated_at`;
      await rows(
        `INSERT INTO connections (${columns}) VALUES (?1, ?1, ?2, '', '[]', 0, 0, 0, 0)`,
        id,
        source,
      );
    }
    try {
      for (const step of range(STEPS)) {
        await run.changes[run.pick([...CHANGES, ...Object.keys(run.changes)])]();
        if (step % 2 === 1) await run.compareLists();
        if (step % 10 === 9) await run.compareRecords();
      }
    } finally {
      for (const source of run.sources) await eraseFamilies(env, source, run.sent.map(originOf));
    }
    await rows("UPDATE pending_deletes SET due_at = 0");
    while (await sweepDeletes(env));
    for (const table of ["chunks", "totals", "request_replays", "pending_deletes"]) {
      expect(await rows(`SELECT * FROM ${table}`), table).toEqual([]);
    }
    expect(await objectKeys("archive/")).toEqual([]);
    await rows("DELETE FROM state WHERE key = 'log_floor'");
  },
);
