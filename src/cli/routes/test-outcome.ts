// What a connection does with a sample, by the Worker's own rule code and sandbox, and how that
// differs from what a test expects.
import { isDeepStrictEqual } from "node:util";
import type { Message } from "../../model/message";
import { isJsonObject, type Json } from "../../model/syntax/json";
import { type Plan, runSteps, type Transform } from "../../routing/plan";
import { describeMessage, envelopeOf, messageOf, parseQuery } from "../../rules/envelope";
import type { LogLine, Script, ScriptConnection } from "../../rules/sandbox";
import type { Difference } from "./diff";
import type { Expectation } from "./test-schema";

export interface Route {
  /** Without an instance there are no ids, so names stand in for them. */
  connection: ScriptConnection;
  plan: Plan;
  /** By name, which stands in for the id in `plan`. */
  scripts: Map<string, Script>;
  allowedMethods: string[];
}

export interface Outcome {
  outcome: Expectation["outcome"];
  message?: Message;
  error?: string;
  logs: LogLine[];
}

async function route(on: Route, message: Message): Promise<Outcome> {
  const { plan, scripts, allowedMethods, connection } = on;
  const logs: LogLine[] = [];
  if (!allowedMethods.includes(message.method)) return { outcome: "rejected", logs };
  const transform: Transform = async (name, input) => {
    const { runScript } = await import("../../rules/sandbox");
    const result = await runScript(scripts.get(name) as Script, input, connection);
    logs.push(...result.logs);
    return result;
  };
  const { kind, ...verdict } = await runSteps(plan, transform, message);
  return { ...verdict, outcome: kind === "passed" ? "delivered" : kind, logs };
}

/** As in the Worker, only a webhook that is to be delivered makes a later one a duplicate. */
export async function outcomeOf(on: Route, message: Message, earlier?: Message): Promise<Outcome> {
  const keyOf = (one: Message): string | undefined => on.plan.dedup?.keyOf(envelopeOf(one));
  const isRepeat = earlier && on.plan.dedup && keyOf(earlier) === keyOf(message);
  const isAdmitted = on.allowedMethods.includes(message.method);
  if (isRepeat && isAdmitted && (await route(on, earlier)).outcome === "delivered")
    return { outcome: "duplicate", logs: [] };
  return route(on, message);
}

/** `before` is what was expected. Here, a null differs from a missing key. */
function mismatches(path: PropertyKey[], before?: Json, after?: Json): Difference[] {
  if (isDeepStrictEqual(before, after)) return [];
  const areLists = Array.isArray(before) && Array.isArray(after);
  if (!areLists && !(isJsonObject(before) && isJsonObject(after))) return [{ path, before, after }];
  const [expected, actual] = [before, after].map((side) => new Map(Object.entries(side as object)));
  return [...new Set([...(expected?.keys() ?? []), ...(actual?.keys() ?? [])])].flatMap((key) =>
    mismatches([...path, areLists ? Number(key) : key], expected?.get(key), actual?.get(key)),
  );
}

export function missesOf(
  expected: Expectation,
  { outcome, message, error }: Outcome,
): Difference[] {
  if (outcome !== expected.outcome) return mismatches(["outcome"], expected.outcome, outcome);
  if (expected.error !== undefined && !error?.includes(expected.error))
    return mismatches(["error"], expected.error, error);
  if (!message) return [];
  const actual = describeMessage(message);
  const misses = (["method", "path", "body"] as const).flatMap((part) =>
    expected[part] === undefined ? [] : mismatches([part], expected[part] as Json, actual[part]),
  );
  if (expected.query !== undefined) {
    const query = parseQuery(messageOf({ query: expected.query }).query);
    misses.push(...mismatches(["query"], query, actual.parsed_query));
  }
  for (const [name, value] of Object.entries(expected.headers ?? {})) {
    const text = value === null ? undefined : `${value}`;
    misses.push(...mismatches(["headers", name], text, actual.headers[name.toLowerCase()]));
  }
  return misses;
}
