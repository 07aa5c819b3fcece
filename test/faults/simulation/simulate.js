import { setTimeout as sleep } from "node:timers/promises";
import { Instance } from "../support/instance.js";
import { range } from "../support/loopback.js";
import { startReceiver } from "../support/receiver.js";
import { Random } from "../worker/random.js";
import { losses, RECORD_CHECKS } from "./check-records.js";
import { SEND_CHECKS } from "./check-sends.js";
import { bindingsOfKinds } from "./kinds.js";
import { configurer, eraser, recoverer, remover } from "./operators.js";
import { groupBy, listOperations, listRecords, readRun } from "./records.js";
import { createRoutes } from "./routes.js";
import { saboteur } from "./saboteur.js";
import { ISOLATES, oddSender, orderSender, signupSender } from "./senders.js";

const FAULTS_MS = 7000;
const REST_WITHIN_MS = 130_000;
const EMPTY_WITHIN_MS = 40_000;
const SENDERS = [signupSender, oddSender, ...range(5).map(orderSender)];
const ACTORS = [saboteur, configurer, remover, recoverer, eraser, ...SENDERS];
/** Errors that follow from the faults or from operators' races. Any other is a finding. */
const EXPECTED_ERROR =
  /Injected|No answer within|shared write failed|not yet in force|interrupted.*changed meanwhile/;

/** Looks until `findProblems` finds none or the time is up, and returns what it found last. */
async function eventually(withinMs, findProblems) {
  for (const deadline = Date.now() + withinMs; ; await sleep(1000)) {
    const problems = await findProblems();
    if (problems.length === 0 || Date.now() > deadline) return problems;
  }
}

const counted = (lists, what) =>
  Object.entries(lists).flatMap(([name, items]) =>
    items.length > 0 ? `${items.length} ${name} ${what}: ${JSON.stringify(items[0])}` : [],
  );

async function unfinished({ instance, destinations }) {
  const calls = destinations.flatMap(({ receiver }) => receiver.calls);
  const lists = {
    "spooled batches": await instance.control("objects", "spool/"),
    events: await instance.list("/events", { status: "QUEUED,SCHEDULED,HOLD" }),
    operations: (await listOperations(instance)).filter(({ finished_at }) => !finished_at),
    calls: calls.filter(({ endedAt }) => !endedAt).map(({ eventId }) => eventId),
  };
  return counted(lists, "are unfinished");
}

/** Waits until nothing is unfinished and the records are right, without prompting the gateway. */
async function comeToRest(world) {
  let run;
  const problems = await eventually(REST_WITHIN_MS, async () => {
    run = null;
    const waiting = await unfinished(world);
    if (waiting.length > 0) return waiting;
    run = await readRun(world);
    return [...RECORD_CHECKS.flatMap((check) => [...check(run)]), ...(await unfinished(world))];
  });
  return { problems, run: run ?? (await readRun(world)) };
}

/** Nothing that happened may hold retention back. */
async function expireAll({ instance, sources, erasable }) {
  const source_id = [...Object.values(sources), erasable.source].map(({ id }) => id);
  instance.cron = null;
  await instance.restart({ RETENTION_DAYS: `${1 / 86_400}` });
  return eventually(EMPTY_WITHIN_MS, async () => {
    const records = await listRecords(instance, { source_id });
    const operations = await listOperations(instance);
    return counted({ ...records, operations }, "outlast retention");
  });
}

function figuresOf(run) {
  // A consumer whose acknowledgement is lost gets the event again, whatever the gateway does.
  const pushed = run.events.filter(({ connection }) => !connection.destination.isItemized);
  const successes = pushed.map(({ calls }) => calls.filter(({ status }) => status === 200).length);
  const senders = run.destinations.flatMap(({ name, isItemized, receiver }) =>
    receiver.calls.map(({ headers }) => (isItemized ? name : headers["x-sent-by"])),
  );
  const bySender = groupBy(senders, (name) => name);
  const delivered = successes.filter((n) => n > 0).length;
  const repeated = successes.reduce((sum, n) => sum + n, 0) - delivered;
  const faults = Object.entries(run.tally).filter(([kind]) => /^(fault|reset)\./.test(kind));
  return {
    acknowledged: run.webhooks.length,
    lost: [...losses(run)].length,
    events: run.events.length,
    ...Object.fromEntries([...bySender].map(([name, own]) => [`sends by ${name}`, own.length])),
    "bulk operations": run.operations.length,
    "deleted connections": run.connections.filter(({ isDeleted }) => isDeleted).length,
    erasures: run.erasable.webhooks.filter(({ isErased }) => isErased).length,
    "archived objects": run.archived,
    delivered,
    "delivered again": repeated,
    "delivered without crashes": run.mayLoseResults ? 0 : delivered,
    "delivered again without crashes": run.mayLoseResults ? 0 : repeated,
    ...Object.fromEntries(faults),
  };
}

/**
 * Runs traffic, operators and faults against a new gateway, lets it recover, checks the outcome,
 * and has retention empty it. The seed fixes the routes, the mix of faults and each actor's draws.
 * Timing is real, so two runs of a seed interleave differently.
 */
export async function simulate(seed) {
  // These seeds archive and index under the faults, which takes records that are seconds old.
  const isHalfFull = seed % 3 === 1;
  const boundWorker = await startReceiver();
  const extra = bindingsOfKinds(boundWorker);
  const instance = await Instance.start({ isolates: ISOLATES, tickMs: 1500, isHalfFull, extra });
  // These leave upkeep to its object, whose longer waits make them slow.
  if (seed % 4 === 0) instance.cron = "* * * * *";
  const notes = { sentCount: 0, webhooks: [], replayIds: [], cancelled: new Set() };
  const world = { instance, boundWorker, ...notes };
  try {
    const routes = await createRoutes(world, new Random(seed * 100), seed);
    const endsAt = Date.now() + (isHalfFull ? 2 : 1) * FAULTS_MS;
    Object.assign(world, routes, { endsAt });
    const consumers = routes.destinations.map((one) => one.run?.(world, one));
    await Promise.all(ACTORS.map((act, n) => act(world, new Random(seed * 100 + n + 1))));
    for (const { receiver } of routes.destinations) receiver.behave = () => ({});
    const { run, problems } = await comeToRest(world);
    const recoveryMs = Date.now() - endsAt;
    world.isOver = true;
    await Promise.all(consumers);

    run.tally = (await instance.collect()).tally;
    problems.push(...SEND_CHECKS.flatMap((check) => [...check(run)]));
    if (problems.length === 0) problems.push(...(await expireAll(world)));
    const { violations, errors } = await instance.collect();
    problems.push(...violations, ...errors.filter((error) => !EXPECTED_ERROR.test(error)));
    return { problems: [...new Set(problems)], figures: figuresOf(run), recoveryMs, run };
  } finally {
    world.isOver = true;
    boundWorker.close();
    await instance.stop();
  }
}
