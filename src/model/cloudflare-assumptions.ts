// What the benchmark's model assumes of a deployment, and where each figure comes from.
// `fasthook doctor` prints the latencies beside those that it measures. The gateway never reads
// this. A figure is either "documented", on the page named under developers.cloudflare.com, or
// "estimated": nothing here was measured on Cloudflare.

/** Medians in milliseconds, from a Worker in the database's region. All estimated. */
export const ASSUMED_LATENCY_MS = {
  d1RoundTrip: 30,
  /** With the commit of whatever the call wrote. */
  objectCall: 35,
  r2Put: 200,
  r2Get: 60,
  r2List: 100,
  r2Delete: 150,
  queueSend: 30,
  /** From an accepted message to the start of a consumer that is free. */
  queueDelivery: 120,
  receiverReply: 150,
};

export const ASSUMED_PLATFORM = {
  /** Estimated. Each latency is log-normal with this sigma, and a share of calls is much slower. */
  variation: { sigma: 0.25, slowShare: 0.002, slowFactor: 5 },
  /** Estimated. Webhooks, consumers and cron spread over the first, and objects over the others. */
  isolates: { edge: 16, objects: 4 },
  /** Documented: workers/platform/limits, durable-objects/platform/limits. Further calls wait. */
  openConnections: 6,
  /**
   * Documented: a database runs one query at a time (d1/platform/limits). Estimated: how long a
   * call holds its thread, and the wait beyond which a call is refused as overloaded.
   */
  d1: {
    callMs: 0.3,
    commitMs: 3,
    rowWrittenMs: 0.01,
    rowReadMs: 0.0005,
    kibMs: 0.02,
    overloadedAfterMs: 5000,
  },
  /**
   * Documented: an object has one thread, and takes about 1,000 simple calls a second
   * (durable-objects/platform/limits). Estimated: what rows and bytes add, and how long after its
   * last activity an object still counts as awake for the bill.
   */
  object: { callMs: 1, rowWrittenMs: 0.01, kibMs: 0.01, awakeForMs: 1000 },
  /**
   * Documented: up to 250 consumers, and their number is reconsidered only when a batch ends
   * (queues/configuration/consumer-concurrency). Estimated: it then grows by one if messages wait,
   * and is back at one after a pause.
   */
  queue: { maxConsumers: 250, idleAfterMs: 30_000 },
  /** The cron trigger of wrangler.toml. */
  cronMs: 60_000,
  /** Documented: the clock moves only with I/O (workers/runtime-apis/performance). */
  isClockFrozen: true,
};

/**
 * Documented: each product's platform/pricing page, for Workers Paid in November 2026. Dollars per
 * million, beyond the millions that $5 a month includes. An object is billed as 128 MB.
 */
export const PRICES = {
  d1RowsWritten: { label: "D1 rows written", dollars: 1, included: 50 },
  d1RowsRead: { label: "D1 rows read", dollars: 0.001, included: 25_000 },
  objectRowsWritten: { label: "object rows written", dollars: 1, included: 50 },
  objectRowsRead: { label: "object rows read", dollars: 0.001, included: 25_000 },
  objectCalls: { label: "object calls and alarms", dollars: 0.15, included: 1 },
  objectSeconds: { label: "seconds of objects awake", dollars: 1.6, included: 3.125 },
  queueOperations: { label: "Queue operations", dollars: 0.4, included: 1 },
  r2Writes: { label: "R2 writes and lists", dollars: 4.5, included: 1 },
  r2Reads: { label: "R2 reads", dollars: 0.36, included: 10 },
  workerRequests: { label: "Worker requests", dollars: 0.3, included: 10 },
};
