// `fasthook test`: runs the `tests` of routes files, with no instance.

import type { Message } from "../../model/message";
import type { Rule } from "../../model/schemas/rules";
import { DEFAULT_SOURCE_CONFIG } from "../../model/schemas/sources";
import { isJsonObject, type Json, type JsonObject, stringifyJson } from "../../model/syntax/json";
import { compilePlan } from "../../routing/plan";
import { bodyOfBytes } from "../../rules/body";
import { messageOf } from "../../rules/envelope";
import type { Script } from "../../rules/sandbox";
import { readBytes } from "../input";
import { counted, print, safeLine } from "../terminal/output";
import { paint } from "../terminal/style";
import { type Path, pathText, RouteDocument } from "./document";
import { keyOf, type WantedItem } from "./items";
import type { RuleEntry } from "./schema";
import { missesOf, type Outcome, outcomeOf, type Route } from "./test-outcome";
import type { Expectation, Sample, TestEntry } from "./test-schema";
import { readRoutes } from "./variables";
import { readWanted } from "./wanted";

const MAX_SHOWN_LENGTH = 500;

interface Case {
  name: string;
  message: Message;
  earlier?: Message;
  checks: { connection: string; route: Route; expected: Expectation }[];
}

/** Leaves out what no rule reads, so that its variables and secrets need not be set. */
function partsUnderTest({ destinations: _, alerts: __, ...data }: JsonObject): JsonObject {
  const unverified = (source: Json): Json =>
    isJsonObject(source) && isJsonObject(source.config)
      ? { ...source, config: { ...source.config, auth_type: null, auth: null } }
      : source;
  return Array.isArray(data.sources) ? { ...data, sources: data.sources.map(unverified) } : data;
}

/** Each connection of the files, by its key. */
function routesOf(document: RouteDocument, items: WantedItem[]): Map<string, Route> {
  const fieldsByName = <Fields>(kind: string): Map<unknown, Fields> =>
    new Map(
      items.filter((item) => item.kind === kind).map((one) => [one.name, one.fields as Fields]),
    );
  const scripts = fieldsByName<Script>("transformations") as Map<string, Script>;
  const sources = fieldsByName<{ config: typeof DEFAULT_SOURCE_CONFIG }>("sources");
  const routes = new Map<string, Route>();
  for (const { name, fields, path } of items.filter(({ kind }) => kind === "connections")) {
    const rules = (fields.rules as RuleEntry[]).map((rule, index): Rule => {
      if (rule.type !== "transform") return rule;
      if (!scripts.has(rule.transformation))
        document.report([...path, "rules", index], `${rule.transformation} is not in this file`);
      return { type: rule.type, transformation_id: rule.transformation };
    });
    const config = sources.get(fields.source)?.config ?? DEFAULT_SOURCE_CONFIG;
    const named = (one: unknown): { id: string; name: string } => ({
      id: `${one}`,
      name: `${one}`,
    });
    const route = {
      connection: {
        ...named(name),
        source: named(fields.source),
        destination: named(fields.destination),
      },
      plan: compilePlan(rules),
      scripts,
      allowedMethods: config.allowed_http_methods,
    };
    routes.set(keyOf("connections", name, fields.source), route);
  }
  return routes;
}

async function messageAt(document: RouteDocument, path: Path, sample: Sample): Promise<Message> {
  const { body_file: file, ...given } = sample;
  const input = { ...given, headers: { "content-type": "application/json", ...given.headers } };
  if (file === undefined) return messageOf(input);
  const at = [...path, "body_file"];
  const bytes = await readBytes(document.resolveFile(at, file)).catch((error) => {
    document.report(at, error.message);
    return Buffer.alloc(0);
  });
  // As base64, the body counts as the sender's bytes, whose charset and encoding headers hold.
  return { ...messageOf({ ...input, body_encoding: "base64" }), body: bodyOfBytes(bytes) };
}

async function caseOf(
  document: RouteDocument,
  routes: Map<string, Route>,
  path: Path,
  { name, source, request, after, expect }: TestEntry,
): Promise<Case> {
  const checks = Object.entries(expect).flatMap(([connection, expected]) => {
    const route = routes.get(keyOf("connections", connection, source));
    if (route) return [{ connection, route, expected }];
    document.report([...path, "expect", connection], `is no connection of the source ${source}`);
    return [];
  });
  const message = await messageAt(document, [...path, "request"], request);
  const earlier = after && (await messageAt(document, [...path, "after"], after));
  return { name, message, earlier, checks };
}

function shown(value: Json | undefined): string {
  const text = value === undefined ? "(absent)" : stringifyJson(value);
  return text.length > MAX_SHOWN_LENGTH ? `${text.slice(0, MAX_SHOWN_LENGTH)}…` : text;
}

/** No lines if it is as expected. */
function explain(connection: string, expected: Expectation, outcome: Outcome): string[] {
  const misses = missesOf(expected, outcome);
  if (misses.length === 0) return [];
  const notes = [
    ...(outcome.error ? [`error: ${outcome.error}`] : []),
    ...outcome.logs.map(({ type, message }) => `console.${type}: ${message}`),
  ];
  return [
    `  ${safeLine(connection)}`,
    ...misses.flatMap(({ path, before, after }) => [
      paint("green", safeLine(`    - ${pathText(path)}: ${shown(before)}`)),
      paint("red", safeLine(`    + ${pathText(path)}: ${shown(after)}`)),
    ]),
    ...notes.map((note) => `    ${safeLine(note)}`),
  ];
}

export async function runTests(files: string[]): Promise<void> {
  const document = await RouteDocument.read(files);
  const { routes: file } = readRoutes(document, partsUnderTest(document.data), false);
  if (!file.tests?.length) throw new Error(`There are no \`tests\` in ${files.join(" or ")}.`);
  const items = await readWanted(document, file);
  document.throwProblems();
  const routes = routesOf(document, items);
  const cases: Case[] = [];
  for (const [index, entry] of file.tests.entries())
    cases.push(await caseOf(document, routes, ["tests", index], entry));
  document.throwProblems();

  let failed = 0;
  for (const { name, message, earlier, checks } of cases) {
    const lines: string[] = [];
    for (const { connection, route, expected } of checks)
      lines.push(...explain(connection, expected, await outcomeOf(route, message, earlier)));
    const mark = lines.length > 0 ? paint("red", "✗") : paint("green", "✓");
    print([`${mark} ${safeLine(name)}`, ...lines].join("\n"));
    if (lines.length > 0) failed++;
  }
  const verdict = failed > 0 ? `${failed} failed (- expected, + actual)` : "all passed";
  print(`${counted(cases.length, "test")}, ${verdict}.`);
  if (failed > 0) process.exitCode = 1;
}
