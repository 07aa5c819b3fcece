import { parseArgs } from "node:util";
import { BACKLOG_PARTS } from "./parts/backlogs.js";
import { cost } from "./parts/cost.js";
import { ALL_SUBJECTS } from "./parts/pipeline.js";
import { profile } from "./parts/profile.js";
import { reads } from "./parts/reads.js";
import { startup } from "./parts/startup.js";
import { storage } from "./parts/storage.js";
import { THROUGHPUT_PARTS } from "./parts/throughput.js";
import { prepareNodeStack } from "./subjects/node-stack.js";
import { describeMachine } from "./support/machine.js";
import { scoped } from "./support/scope.js";
import { Table } from "./support/table.js";
import { mishaps } from "./traffic/trial.js";

const PARTS = { ...THROUGHPUT_PARTS, ...BACKLOG_PARTS, reads, cost, storage, startup };

const USAGE = `Usage: npm run bench -- [options]

  --only a,b      ${Object.keys(PARTS).join(", ")}
  --subjects a,b  gateway   fasthook serve
                  deployed  the same Worker with five lanes, cron once a minute and 10 ms before each storage call
                  relay     a Worker that only forwards
                  node      Node, BullMQ and Postgres
  --scale 0.1     multiplies the number of webhooks and of stored events
  --profile       profiles the gateway under 1 KB webhooks; other parts run only if --only names them`;

function choose(option, given, known) {
  const names = given?.split(",") ?? known;
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new Error(`--${option} has no "${unknown}". Choose from ${known.join(", ")}.`);
  return names;
}

function readOptions() {
  const [text, flag] = [{ type: "string" }, { type: "boolean" }];
  const { values } = parseArgs({
    options: { only: text, subjects: text, scale: text, profile: flag, help: flag },
  });
  if (values.help) return null;
  const scale = Number(values.scale ?? 1);
  if (!(scale > 0 && Number.isFinite(scale)))
    throw new Error(`--scale must be above 0, not "${values.scale}".`);
  const subjects = choose("subjects", values.subjects, ALL_SUBJECTS);
  const names =
    values.profile && !values.only ? [] : choose("only", values.only, Object.keys(PARTS));
  const parts = [
    ...names.map((name) => [name, PARTS[name]]),
    ...(values.profile ? [["profile", profile]] : []),
  ];
  const runs = parts.flatMap(([name, part]) =>
    part.subjects
      .filter((subject) => subjects.includes(subject))
      .map((subject) => ({ name, part, subject })),
  );
  if (runs.length === 0) throw new Error("None of these parts runs on these subjects.");
  return { runs, scale };
}

async function benchmark({ runs, scale }) {
  if (runs.some(({ subject }) => subject === "node")) prepareNodeStack();
  const [table, notes] = [new Table(), new Set()];
  const context = { scaled: (count) => Math.ceil(count * scale), note: (text) => notes.add(text) };
  for (const { name, part, subject } of runs) {
    const startedAt = Date.now();
    try {
      table.add(subject, await scoped((scope) => part.run({ ...context, scope, subject })));
    } catch (error) {
      console.error(error);
      table.add(subject, { [name]: "failed" });
      notes.add(`${name} failed on ${subject}: ${error.message}`);
      process.exitCode = 1;
    }
    console.error(`${name} on ${subject}: ${Math.round((Date.now() - startedAt) / 1000)} s`);
  }
  for (const { subject, duplicates, resent } of mishaps()) {
    table.add(subject, {
      "Duplicate deliveries": duplicates,
      "Webhooks sent again after a 503": resent,
    });
  }
  const footer = `${describeMachine()}; scale ${scale}; ${Math.ceil(process.uptime() / 60)} min.`;
  console.log(`\n${table.render(ALL_SUBJECTS)}\n\n${[footer, ...notes].join("\n")}`);
}

process.env.WRANGLER_SEND_METRICS = "false";
try {
  const options = readOptions();
  if (options) await benchmark(options);
  else console.log(USAGE);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
