import { parseArgs } from "node:util";
import { modelWith } from "./model/assumptions.js";
import { BACKLOG_PARTS } from "./parts/backlogs.js";
import { COST_PARTS } from "./parts/cost.js";
import { drains } from "./parts/drains.js";
import { history } from "./parts/history.js";
import { OUTAGE_PARTS } from "./parts/outage.js";
import { PACED_PARTS } from "./parts/paced.js";
import { ALL_SUBJECTS } from "./parts/pipeline.js";
import { profile } from "./parts/profile.js";
import { reads } from "./parts/reads.js";
import { startup } from "./parts/startup.js";
import { storage } from "./parts/storage.js";
import { TENANT_PARTS } from "./parts/tenants.js";
import { THROUGHPUT_PARTS } from "./parts/throughput.js";
import { prepareNodeStack } from "./subjects/node-stack.js";
import { describeMachine } from "./support/machine.js";
import { scoped } from "./support/scope.js";
import { Table } from "./support/table.js";
import { mishaps } from "./traffic/trial.js";

const MODELLED_PARTS = { ...PACED_PARTS, ...OUTAGE_PARTS, ...COST_PARTS, history, storage };
const LOCAL_PARTS = { ...THROUGHPUT_PARTS, ...BACKLOG_PARTS, reads, startup };
const SHARED_PARTS = { drains, ...TENANT_PARTS };
const PARTS = { ...MODELLED_PARTS, ...SHARED_PARTS, ...LOCAL_PARTS };

const USAGE = `Usage: npm run bench -- [options]

  --only a,b      ${Object.keys(MODELLED_PARTS).join(", ")},
                  ${Object.keys(SHARED_PARTS).join(", ")},
                  ${Object.keys(LOCAL_PARTS).join(", ")}
  --subjects a,b  modelled  the deployed Worker under a model of Cloudflare
                  gateway   fasthook serve
                  relay     a Worker that only forwards
                  node      Node, BullMQ and Postgres
  --scale 0.1     multiplies the number of webhooks and of stored events
  --rate 800      webhooks a second, for the parts that send at a fixed rate
  --slower 1.5    multiplies the model's delays
  --isolates 32   the model's edge isolates
  --profile       profiles the gateway; other parts run only if --only names them`;

function positive(values, option) {
  if (values[option] === undefined) return undefined;
  const number = Number(values[option]);
  const isWhole = option !== "isolates" || Number.isInteger(number);
  if (number > 0 && Number.isFinite(number) && isWhole) return number;
  const kind = option === "isolates" ? "whole number" : "number";
  throw new Error(`--${option} must be a ${kind} above 0, not "${values[option]}".`);
}

function choose(option, given, known) {
  const names = given?.split(",") ?? known;
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new Error(`--${option} has no "${unknown}". Choose from ${known.join(", ")}.`);
  return names;
}

function readOptions() {
  const [text, flag] = [{ type: "string" }, { type: "boolean" }];
  const numbers = ["scale", "rate", "slower", "isolates"];
  const { values } = parseArgs({
    options: {
      only: text,
      subjects: text,
      ...Object.fromEntries(numbers.map((name) => [name, text])),
      profile: flag,
      help: flag,
    },
  });
  if (values.help) return null;
  const [scale = 1, rate, slower, isolates] = numbers.map((option) => positive(values, option));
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
  return { runs, scale, rate, model: modelWith({ slower, isolates }) };
}

async function benchmark({ runs, scale, rate, model }) {
  if (runs.some(({ subject }) => subject === "node")) prepareNodeStack();
  const [table, notes] = [new Table(), new Set()];
  const context = {
    scaled: (count) => Math.ceil(count * scale),
    note: (text) => notes.add(text),
    rate,
    model,
  };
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
