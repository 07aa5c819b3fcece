// The scheduler on a real object's storage, with a clock and a receiver of the test's own.
import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Scheduler } from "../../src/delivery/scheduler/scheduler";
import { STORAGE_STEPS } from "../../src/delivery/scheduler/storage-steps";
import { upgradeStorage } from "../../src/runtime/storage-steps";

const PAYLOAD = { request_id: "req_1", head: "{}", body: "", size: 0, object_key: null };
const CONNECTIONS = ["web_a", "web_b"];
const OK = { kind: "attempt", status: 200, error: null, latency: 1, method: "POST", url: "" };
const FAILED = { ...OK, status: 503, error: "BAD_RESPONSE", retryAfter: null };
const range = (length) => Array.from({ length }, (_, n) => n);

class Bench {
  now = 1e12;
  seq = 0;
  /** Every request so far, and those without an outcome. */
  sent = [];
  open = [];
  /** What History would hold. */
  events = new Map();

  constructor(host, limits = {}, connection = {}) {
    upgradeStorage(host.storage, STORAGE_STEPS);
    const own = () => ({
      paused: false,
      closed: null,
      retry: { count: 100, interval: 300 },
      keyScope: ",",
      keyLimits: null,
      recorded: { routed: 0, replayed: 0 },
      ...connection,
    });
    this.host = host;
    this.settings = {
      generation: "",
      address: "",
      maxConcurrency: 1,
      rate: null,
      breaker: null,
      batching: null,
      maxAge: null,
      pausedUntil: 0,
      connections: new Map(CONNECTIONS.map((id) => [id, own()])),
      ...limits,
    };
    this.restart();
  }

  /** The object's own sends end with it. */
  restart() {
    this.scheduler = new Scheduler(this.host, this.settings, () => this.now);
    this.open = this.open.filter(({ courierId }) => courierId);
    this.scheduler.advance(true);
  }

  accept(connectionId, fields) {
    const arrivals = fields.map((own) => {
      this.seq = Math.max(this.seq + 2, this.now * 1000);
      const { seq } = this;
      const job = { connectionId, seq, requestSeq: seq, trigger: "INITIAL", attempts: [], ...own };
      return { job, parcel: PAYLOAD };
    });
    const jobs = arrivals.map(({ job }) => ({ ...job }));
    this.scheduler.accept({ connectionId, stream: "routed", through: this.seq, arrivals });
    return jobs;
  }

  /** As the dispatcher does. */
  look() {
    this.scheduler.advance(true);
    const { preparation } = this.scheduler;
    for (let load = preparation.payloads(); load; load = preparation.payloads())
      load.loaded(load.jobs.map(() => PAYLOAD));
  }

  send(count, courierId) {
    this.look();
    const requests = courierId ? this.visit(courierId, [], count) : this.scheduler.grant(count);
    for (const dispatches of requests) {
      const request = { dispatches, courierId, at: this.now };
      this.sent.push(request);
      this.open.push(request);
    }
    return requests.flat().map(({ job }) => job);
  }

  visit(courierId, reports, wanted) {
    const held = this.open.filter((request) => request.courierId === courierId);
    const sending = held.flatMap(({ dispatches }) => dispatches.map((one) => one.attemptSeq));
    this.turn = (this.turn ?? 0) + 1;
    const visit = { courierId, turn: this.turn, reports, sending, lanes: 100, wanted };
    return this.scheduler.visit(visit);
  }

  finish(place, outcome) {
    const [{ dispatches, courierId }] = this.open.splice(place, 1);
    const reports = dispatches.map(({ attemptSeq, job }) => ({ attemptSeq, job, outcome }));
    if (courierId) return void this.visit(courierId, reports, 0);
    for (const { attemptSeq } of reports) this.scheduler.report(attemptSeq, outcome);
    this.scheduler.save();
  }

  report() {
    const next = () => this.scheduler.reports.next(1e6, false);
    for (let pending = next(); pending; pending = next()) {
      for (const event of pending.report.events) this.events.set(event.seq, event);
      pending.confirm();
    }
  }

  /** Sends everything, moving the clock only to the times that the scheduler asks for. */
  drain() {
    for (;;) {
      while (this.open.length > 0) this.finish(0, OK);
      if (this.send(50).length > 0) continue;
      const { at } = this.scheduler.wake();
      if (at === Infinity) return this.report();
      this.now = Math.max(this.now + 1, at);
    }
  }
}

const inObject = (work) =>
  runInDurableObject(env.DESTINATIONS.getByName(crypto.randomUUID()), (_, host) => work(host));

const maybe = (arbitrary) => fc.option(arbitrary, { freq: 2 });
const small = fc.integer({ min: 1, max: 4 });
const rate = maybe(fc.record({ limit: small, periodMs: fc.constant(1000) }));
const limits = fc.record({
  maxConcurrency: small,
  rate,
  breaker: maybe(fc.record({ failures: small, cooldown: fc.constant(400) })),
  batching: maybe(
    fc.record({ max_events: small, max_wait: fc.nat(300), max_bytes: fc.constant(1e6) }),
  ),
});
const keyLimits = maybe(fc.record({ maxConcurrency: small, rate }));
const key = (...keys) => fc.constantFrom(undefined, ...keys);
const jobFields = fc.record({ orderKey: key("x", "y"), fairKey: fc.constantFrom("p", "q", "r") });
const step = fc.oneof(
  fc.tuple(
    fc.constant("accept"),
    fc.constantFrom(...CONNECTIONS),
    fc.array(jobFields, { maxLength: 6 }),
  ),
  { weight: 3, arbitrary: fc.tuple(fc.constant("send"), small, key("one", "two")) },
  {
    weight: 3,
    arbitrary: fc.tuple(
      fc.constant("finish"),
      fc.nat(),
      fc.constantFrom(OK, OK, FAILED, { kind: "returned" }),
    ),
  },
  fc.tuple(fc.constant("wait"), fc.nat(150)),
  fc.tuple(fc.constantFrom("restart", "report", "pause")),
);

function expectPaced(times, { limit, periodMs }) {
  for (const n of range(Math.max(0, times.length - limit)))
    expect(times[n + limit] - times[n]).toBeGreaterThanOrEqual(periodMs);
}

test("whatever happens, limits hold, order is kept and every job ends", async () => {
  const steps = fc.array(step, { minLength: 30, maxLength: 60 });
  const run = (host, given, ofKeys, script) => {
    const bench = new Bench(host, given, { keyLimits: ofKeys });
    const [jobs, succeeded] = [[], new Set()];
    const jobsOf = (requests) =>
      requests.flatMap(({ dispatches, at }) => dispatches.map(({ job }) => ({ ...job, at })));
    const byKey = (list, name) =>
      Map.groupBy(
        list.filter((job) => job[name]),
        (job) => job.connectionId + job[name],
      ).values();
    const [send, finish] = [bench.send.bind(bench), bench.finish.bind(bench)];
    bench.finish = (place, outcome) => {
      if (outcome === OK) for (const { seq } of jobsOf([bench.open[place]])) succeeded.add(seq);
      finish(place, outcome);
    };
    bench.send = (...given) => {
      const started = send(...given);
      const open = jobsOf(bench.open);
      expect(bench.open.length).toBeLessThanOrEqual(bench.settings.maxConcurrency);
      if (bench.settings.pausedUntil > bench.now) expect(started).toEqual([]);
      for (const own of byKey(open, "fairKey"))
        expect(own.length).toBeLessThanOrEqual(ofKeys?.maxConcurrency ?? Infinity);
      for (const own of byKey(
        jobs.filter(({ seq }) => !succeeded.has(seq)),
        "orderKey",
      )) {
        const has = ({ seq }) => own.some((job) => job.seq === seq);
        const requests = bench.open.map((one) => jobsOf([one]).filter(has)).filter((one) => one[0]);
        const seqs = requests.flat().map(({ seq }) => seq);
        expect(requests.length).toBeLessThanOrEqual(1);
        expect(seqs).toEqual(own.slice(0, seqs.length).map(({ seq }) => seq));
      }
      return started;
    };
    for (const [name, first, second] of script) {
      if (name === "accept") jobs.push(...bench.accept(first, second));
      else if (name === "wait") bench.now += first;
      else if (name === "pause") bench.settings.pausedUntil = bench.now + 100;
      else if (name !== "finish") bench[name](first, second);
      else if (bench.open.length > 0) bench.finish(first % bench.open.length, second);
    }
    bench.drain();
    expect(jobs.map(({ seq }) => bench.events.get(seq)?.status)).toEqual(
      jobs.map(() => "SUCCESSFUL"),
    );
    if (given.rate)
      expectPaced(
        bench.sent.map(({ at }) => at),
        given.rate,
      );
    for (const own of ofKeys?.rate ? byKey(jobsOf(bench.sent), "fairKey") : [])
      expectPaced(
        own.map(({ at }) => at),
        ofKeys.rate,
      );
    expect(host.storage.sql.exec("SELECT * FROM waiting_jobs").toArray()).toEqual([]);
  };
  const property = fc.property(limits, keyLimits, steps, (...given) =>
    inObject((host) => run(host, ...given)),
  );
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test("connections share alike, and so do the keys of each, however long their queues", async () => {
  const sizes = fc.array(fc.integer({ min: 20, max: 200 }), { minLength: 1, maxLength: 5 });
  const property = fc.property(sizes, sizes, fc.boolean(), (a, b, restarts) =>
    inObject((host) => {
      const bench = new Bench(host, { maxConcurrency: 40 });
      for (const [place, own] of [a, b].entries())
        for (const [n, size] of own.entries())
          bench.accept(CONNECTIONS[place], Array(size).fill({ fairKey: `${n}` }));
      if (restarts) bench.restart();
      const shares = Map.groupBy(bench.send(40), (job) => job.connectionId);
      for (const [place, own] of [a, b].entries()) {
        const jobs = shares.get(CONNECTIONS[place]);
        expect(jobs).toHaveLength(20);
        for (const n of own.keys()) {
          const { length } = jobs.filter(({ fairKey }) => fairKey === `${n}`);
          expect(Math.abs(length - 20 / own.length)).toBeLessThan(1);
        }
      }
    }),
  );
  await fc.assert(property, { seed: 1, numRuns: 15 });
});

test("another key's job is among the next two, behind 20,000 of one key", () =>
  inObject((host) => {
    const bench = new Bench(host, { maxConcurrency: 2 });
    for (const _ of range(40)) bench.accept("web_a", Array(500).fill({ fairKey: "big" }));
    bench.accept("web_a", [{ fairKey: "small" }]);
    expect(bench.send(2).map(({ fairKey }) => fairKey)).toContain("small");
    expect(bench.scheduler.longestKeys("web_a", 1)).toEqual([{ key: "big", backlog: 20_000 }]);
  }));

test("more keys than fit in memory all get their turn, under their own rate limit", () =>
  inObject((host) => {
    const keyLimits = { maxConcurrency: Infinity, rate: { limit: 1, periodMs: 3_600_000 } };
    const bench = new Bench(host, { maxConcurrency: 50 }, { keyLimits });
    const keys = range(1500).map((n) => ({ fairKey: `${n}` }));
    const jobs = [keys, keys].flatMap((fields) => bench.accept("web_a", fields));
    const startedAt = bench.now;
    bench.drain();
    const early = bench.sent.filter(({ at }) => at < startedAt + 60_000);
    expect(new Set(early.map(({ dispatches }) => dispatches[0].job.fairKey)).size).toBe(1500);
    expect([early.length, bench.sent.length]).toEqual([1500, jobs.length]);
  }));

test.each(["superseded", "erased"])(
  "a job that is %s in flight stays so after a restart",
  (reason) =>
    inObject((host) => {
      const bench = new Bench(host, { maxConcurrency: 2 });
      const seqs = bench.accept("web_a", [{}, {}]).map(({ seq }) => seq);
      bench.send(1);
      bench.send(1, "courier");
      expect(bench.scheduler.cancel("web_a", seqs, reason).inFlight).toEqual(seqs);
      bench.restart();
      bench.finish(0, FAILED);
      bench.drain();
      expect(bench.sent).toHaveLength(2);
      const attempts = (seq) => bench.events.get(seq).attempt_seqs.length;
      expect(seqs.map((seq) => bench.events.get(seq).status)).toEqual(["CANCELLED", "CANCELLED"]);
      expect(seqs.map(attempts)).toEqual([0, Number(reason === "superseded")]);
    }),
);

test("a courier leases beyond its lanes only without a rate limit, and that takes no slots", () =>
  inObject((host) => {
    const bench = new Bench(host, { maxConcurrency: 5 });
    bench.accept("web_a", Array(40).fill({}));
    const visit = (courierId, fields = { lanes: 2, wanted: 10 }) =>
      bench.scheduler.visit({ courierId, turn: 1, reports: [], sending: [], ...fields }).length;
    expect(visit("of 0.1.0", { freeLanes: 5 })).toBe(0);
    expect(visit("a")).toBe(10);
    bench.settings.rate = { limit: 100, periodMs: 1000 };
    expect([visit("b"), visit("c"), visit("d"), bench.scheduler.inFlight]).toEqual([2, 1, 0, 5]);
  }));

test("jobs, leases and records that release 0.1.0 stored carry over", () =>
  inObject((host) => {
    const { sql, kv } = host.storage;
    STORAGE_STEPS[0](host.storage);
    const job = (seq, more) => ({
      connectionId: "web_a",
      seq,
      requestSeq: seq,
      attempts: [],
      ...more,
    });
    for (const [line, slot, key, stored] of [
      ["web_a", 1e12 + 5000, "web_a k", job(2, { orderKey: "k", due: 1e12 + 5000 })],
      ["web_a", -1, "web_a k", job(4, { orderKey: "k" })],
      ["web_a+", 0, null, job(7, { replay: { kind: "bulk", originSeq: 2 } })],
    ])
      sql.exec(
        "INSERT INTO jobs VALUES (?, ?, ?, ?, ?)",
        line,
        slot,
        stored.seq,
        key,
        JSON.stringify(stored),
      );
    const event = [
      "web_a",
      12,
      ["FAILED", 500, "BAD_RESPONSE", null, null, 0],
      12,
      [99],
      100,
      ...Array(7).fill(null),
    ];
    const attempt = [
      "web_a",
      99,
      ["FAILED", "INITIAL"],
      12,
      1,
      8,
      3,
      500,
      "BAD_RESPONSE",
      "POST",
      "u",
      "no",
    ];
    sql.exec(
      "INSERT INTO outbox (outcomes) VALUES (?)",
      JSON.stringify({ events: [event], attempts: [attempt] }),
    );
    kv.put("state", {
      generation: "",
      stamp: 100,
      accounts: { web_a: { routed: 12, replayed: 7, mode: "flowing", sweep: ["web_a", -1, 0] } },
      fresh: { web_a: [8, 10] },
      couriers: { old: { turn: 3, expiresAt: 1e12, leases: [[98, "web_a", 10]] } },
      spends: [],
      breaker: { failures: 0, nextProbeAt: 0 },
    });
    const bench = new Bench(host, { maxConcurrency: 9 });
    const { report } = bench.scheduler.reports.next(1e6, true);
    const failure = { connection_id: "web_a", response_status: 500, error_code: "BAD_RESPONSE" };
    expect(report.events[0]).toEqual({
      ...failure,
      seq: 12,
      request_seq: 12,
      status: "FAILED",
      attempt_seqs: [99],
      stamp: 100,
    });
    expect(report.attempts).toEqual([
      {
        ...failure,
        seq: 99,
        event_seq: 12,
        trigger: "INITIAL",
        number: 1,
        latency: 8,
        method: "POST",
        url: "u",
        body: "no",
      },
    ]);
    const reports = [{ attemptSeq: 98, job: job(10), outcome: OK }];
    bench.scheduler.visit({ courierId: "old", turn: 4, reports, sending: [], freeLanes: 5 });
    bench.drain();
    expect(bench.sent.map(({ dispatches }) => dispatches[0].job.seq)).toEqual([7, 8, 2, 4]);
    for (const seq of [2, 4, 7, 8, 10]) expect(bench.events.get(seq).status).toBe("SUCCESSFUL");
  }));
