// Fills a data folder with a month of history: a real sample, multiplied in SQL, and counted by the gateway's upkeep.
import { startWrapped } from "../subjects/wrapped.js";
import { scoped } from "../support/scope.js";
import { reach, settle, sleep } from "../support/wait.js";
import { WANTED_TYPE } from "../traffic/bodies.js";
import { Trial } from "../traffic/trial.js";
import { SECRET, TRANSFORMATION } from "./throughput.js";

const TABLES = ["requests", "events", "attempts", "executions"];
/** Just inside the retention period, so that nothing is removed during the run. */
const HISTORY_MICROSECONDS = 29.5 * 86_400e6;
const COPIES_PER_STATEMENT = 5;
/** Upkeep counts a record once it is a few seconds old. */
export const COUNTING_LAG_MS = 3500;

/** 2,000 events, of which 100 fail twice, and 200 more that a filter drops. */
async function sendSample(trial) {
  const quarter = (number) => number % 4 === 0;
  const flows = [
    [400, trial.flow(await trial.route({ fanOut: 2 }))],
    [
      800,
      trial.flow(await trial.route(), {
        typeOf: (number) => (quarter(number) ? "invoice.sent" : WANTED_TYPE),
      }),
    ],
    [400, trial.flow(await trial.route({ retry: { count: 1 } }), { refuses: quarter })],
    [
      200,
      trial.flow(await trial.route({ secret: SECRET, code: TRANSFORMATION }), { secret: SECRET }),
    ],
  ];
  for (let round = 0; round < 10; round++)
    for (const [count, flow] of flows) await flow.send(count / 10, 4);
  const expected = flows.reduce((total, [, flow]) => total + flow.expected, 0);
  await reach(
    "events finished",
    expected,
    () => trial.subject.count("SUCCESSFUL,FAILED,CANCELLED"),
    100,
  );
}

/** A column of copy `copy.value`. Columns are told by their names, and `moved` maps a time in microseconds. */
function copyOf(column, moved) {
  if (/(^|_)seq$|^stamp$/.test(column))
    return `iif(t.${column} > 0, ${moved(`t.${column}`)}, t.${column})`;
  if (column.endsWith("_at")) return `${moved(`t.${column} * 1000`)} / 1000`;
  if (column === "attempts")
    return `(SELECT json_group_array(${moved("a.value")}) FROM json_each(t.attempts) a)`;
  // No real id has a "z" among its last characters.
  if (column === "id") return "substr(t.id, 1, length(t.id) - 4) || printf('z%03x', copy.value)";
  return `t."${column}"`;
}

/** Each copy is the sample stretched over its own share of the month, so that `counts` grows as it would in use. */
async function multiply({ sql }, copies) {
  const [{ start }] = (await sql("SELECT min(seq) AS start FROM requests")).results;
  const period = 2 * Math.floor(HISTORY_MICROSECONDS / copies / 2);
  const stretch = Math.floor(period / (Date.now() * 1000 - start));
  const moved = (time) => `(${start} - copy.value * ${period} + (${time} - ${start}) * ${stretch})`;
  for (const table of TABLES) {
    const columns = (await sql(`PRAGMA table_info(${table})`)).results.map(({ name }) => name);
    await sql(`CREATE TABLE sample AS SELECT * FROM ${table}`);
    const oldestFirst = Array.from({ length: copies }, (_, position) => copies - position);
    while (oldestFirst.length > 0) {
      await sql(`INSERT INTO ${table} SELECT ${columns.map((column) => copyOf(column, moved))}
        FROM json_each('[${oldestFirst.splice(0, COPIES_PER_STATEMENT)}]') copy CROSS JOIN sample t`);
    }
    await sql("DROP TABLE sample");
  }
}

/** Resolves to the number of events: `events`, rounded up to whole samples. */
export const seed = (dataDir, events) =>
  scoped(async (scope) => {
    // Upkeep has never run on this instance, so there are no counts or watermarks to reset.
    const instance = await startWrapped(scope, { dataDir });
    await sendSample(await Trial.start(scope, instance));
    const sampled = await instance.count();
    const samples = Math.max(2, Math.ceil(events / sampled));
    await multiply(instance, samples - 1);
    await sleep(COUNTING_LAG_MS);
    await settle(async () => {
      await instance.tick();
      return (await instance.sql("SELECT * FROM state WHERE key LIKE 'counted_%'")).results;
    });
    const counted = await instance.count();
    if (counted !== samples * sampled)
      throw new Error(`The API counts ${counted} of ${samples * sampled} events`);
    return counted;
  });
