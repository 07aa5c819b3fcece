import { Instance } from "../support/instance.js";
import { range, until } from "../support/loopback.js";
import { Random } from "../worker/random.js";
import { configurer, orderSender, recoverer, saboteur, signupSender } from "./actors.js";
import { CHECKS, join, losses } from "./checks.js";
import { createRoutes } from "./routes.js";

const FAULTS_MS = 7000;
const REST_WITHIN_MS = 90_000;
const ACTORS = [saboteur, configurer, recoverer, signupSender, ...range(5).map(orderSender)];
const STATUSES = "QUEUED,SCHEDULED,HOLD,SUCCESSFUL,FAILED,CANCELLED";
/** Errors that follow from the faults. Any other is a finding. */
const EXPECTED_ERROR = /Injected|No answer within|The shared write failed|not yet in force/;

const UNFINISHED = `SELECT
  (SELECT count(*) FROM events WHERE facet ->> 0 IN ('QUEUED', 'SCHEDULED', 'HOLD')) AS events,
  (SELECT count(*) FROM bulk_operations WHERE finished_at IS NULL) AS operations,
  (SELECT count(*) FROM connections c WHERE version > synced_version OR EXISTS (
    SELECT 1 FROM requests WHERE source_id = c.source_id AND seq > c.routed_seq)) AS connections`;

/** Returns what is still unfinished, if the gateway does not come to rest by itself. */
async function comeToRest({ instance, destinations }) {
  let [unfinished, before] = [];
  const isAtRest = async () => {
    const spooled = (await instance.control("objects", "spool/")).length;
    unfinished = { spooled, ...(await instance.sql(UNFINISHED))[0] };
    const calls = destinations.flatMap(({ receiver }) => receiver.calls);
    const isIdle =
      Object.values(unfinished).every((n) => n === 0) && calls.every(({ endedAt }) => endedAt);
    const wasIdle = before === calls.length;
    before = isIdle && calls.length;
    return isIdle && wasIdle;
  };
  return until("all is at rest", isAtRest, { timeout: REST_WITHIN_MS, every: 1200 }).then(
    () => [],
    (error) => [`${error.message}: ${JSON.stringify(unfinished)}`],
  );
}

async function readRecords(instance, { sources }) {
  const ours = { source_id: Object.values(sources).map(({ id }) => id) };
  const totalsOf = async (subject) =>
    (
      await instance.api(
        "GET",
        `/metrics/${subject}?${new URLSearchParams({ ...ours, from: "now-1h" })}`,
      )
    ).totals;
  const [rows] =
    await instance.sql(`SELECT (SELECT count(*) FROM requests WHERE source_id != 'src_alerts') AS requests,
    (SELECT count(*) FROM events) AS events, (SELECT count(*) FROM attempts) AS attempts`);
  return {
    requests: await instance.list("/requests", ours),
    events: await instance.list("/events", { status: STATUSES }),
    attempts: await instance.list("/attempts"),
    operations: [
      ...(await instance.list("/events/bulk_operations")),
      ...(await instance.list("/requests/bulk_operations")),
    ],
    totals: {
      rows,
      counted: {
        requests: await instance.count("/requests", ours),
        events: await instance.count("/events"),
      },
      requests: await totalsOf("requests"),
      events: await totalsOf("events"),
      attempts: await totalsOf("attempts"),
    },
  };
}

function figuresOf(run) {
  const successes = run.events.map(
    ({ calls }) => calls.filter(({ status }) => status === 200).length,
  );
  const calls = [...run.calls.values()].flat();
  const delivered = successes.filter((n) => n > 0).length;
  const repeated = successes.reduce((sum, n) => sum + n, 0) - delivered;
  return {
    acknowledged: run.webhooks.length,
    lost: [...losses(run)].length,
    events: run.events.length,
    sends: calls.length,
    "sends by couriers": calls.filter(({ headers }) => headers["x-sent-by"] === "courier").length,
    "bulk operations": run.operations.length,
    delivered,
    "delivered again": repeated,
    "delivered without crashes": run.mayLoseResults ? 0 : delivered,
    "delivered again without crashes": run.mayLoseResults ? 0 : repeated,
    ...Object.fromEntries(Object.entries(run.tally).filter(([kind]) => kind.startsWith("fault."))),
  };
}

/**
 * Runs traffic, an operator and faults against a new gateway, lets it recover, and checks the outcome. The seed fixes
 * the routes, the mix of faults and each actor's draws. Timing is real, so two runs of a seed interleave differently.
 */
export async function simulate(seed) {
  const instance = await Instance.start({ isolates: 2, tickMs: 2000 });
  try {
    const routes = await createRoutes(instance, new Random(seed * 100));
    const endsAt = Date.now() + FAULTS_MS;
    const world = {
      instance,
      ...routes,
      endsAt,
      webhooks: [],
      replayIds: [],
      cancelled: new Set(),
    };
    await Promise.all(ACTORS.map((act, n) => act(world, new Random(seed * 100 + n + 1))));
    for (const { receiver } of routes.destinations) receiver.behave = () => ({});
    const stuck = await comeToRest(world);
    const recoveryMs = Date.now() - endsAt;

    const records = await readRecords(instance, routes);
    const { violations, errors, tally } = await instance.collect();
    const run = join(world, { ...records, tally });
    const problems = [
      ...stuck,
      ...violations,
      ...errors.filter((error) => !EXPECTED_ERROR.test(error)),
      ...CHECKS.flatMap((check) => [...check(run)]),
    ];
    return { problems: [...new Set(problems)], figures: figuresOf(run), recoveryMs, run };
  } finally {
    await instance.stop();
  }
}
