import type { z } from "zod";
import { Refusal } from "./refusal";

type Issue = z.core.$ZodIssue;
type Path = readonly PropertyKey[];

const MAX_ISSUES = 5;
const MAX_ISSUE_LENGTH = 1000;

const EXPECTED: Record<string, string> = {
  array: "a list",
  boolean: "true or false",
  int: "a whole number",
  number: "a number",
  object: "an object",
  record: "an object",
  string: "text",
};
const UNITS: Record<string, string> = { array: " items", string: " characters" };

/** Words for the issues that a schema has none of its own for. None repeats the value, which may be a secret. */
const wording: z.core.$ZodErrorMap = (issue) => {
  switch (issue.code) {
    case "invalid_type":
      if (issue.input === undefined) return "is required";
      if (typeof issue.input === "bigint" && issue.expected === "number") return "is too large";
      return `must be ${EXPECTED[issue.expected] ?? issue.expected}`;
    case "too_small":
      return `must be at least ${issue.minimum}${UNITS[issue.origin] ?? ""}`;
    case "too_big":
      return `must be at most ${issue.maximum}${UNITS[issue.origin] ?? ""}`;
    case "invalid_value":
      return `must be one of ${issue.values.join(", ")}`;
    case "unrecognized_keys": {
      const known = Object.keys((issue.inst as z.ZodObject).shape);
      return `is not known; ${known.length > 0 ? `use ${known.join(", ")}` : "leave it out"}`;
    }
    default:
      return undefined;
  }
};

const pathText = (path: Path): string =>
  path
    .map((step, n) =>
      typeof step === "number" ? `[${step}]` : `${n > 0 ? "." : ""}${String(step)}`,
    )
    .join("");

const isWrongType = (branch: Issue[]): boolean =>
  branch.some((issue) => issue.code === "invalid_type" && issue.path.length === 0);

function linesOf(issue: Issue, parent: Path): string[] {
  const path = [...parent, ...issue.path];
  const line = (at: Path, message: string): string =>
    at.length > 0 ? `${pathText(at)}: ${message}` : message;
  if (issue.code === "unrecognized_keys")
    return issue.keys.slice(0, MAX_ISSUES).map((key) => line([...path, key], issue.message));
  if (issue.code === "invalid_key")
    return issue.issues.map((inner) => line(path, `the name ${inner.message}`));
  if (issue.code !== "invalid_union" || issue.message !== "Invalid input")
    return [line(path, issue.message)];
  // The branch that has the value's type knows what is wrong with it.
  const closest = issue.errors.find((branch) => !isWrongType(branch));
  if (closest) return closest.slice(0, MAX_ISSUES).flatMap((inner) => linesOf(inner, path));
  const wishes = new Set(issue.errors.flatMap((branch) => branch.map((inner) => inner.message)));
  return [line(path, [...wishes].join(", or ") || issue.message)];
}

/** One line that names each wrong field, as in `rules[0].window: must be at least 1000`. */
export function describeIssues(issues: readonly Issue[], at: Path = []): string {
  const lines = issues.slice(0, MAX_ISSUES + 1).flatMap((issue) => linesOf(issue, at));
  const shown = lines.slice(0, MAX_ISSUES).map((line) => line.slice(0, MAX_ISSUE_LENGTH));
  return [...shown, ...(lines.length > MAX_ISSUES ? ["And more"] : [])]
    .map((line) => line.replace(/\.?$/, "."))
    .join(" ");
}

export const invalidInput = (field: string, problem: string): Refusal =>
  new Refusal(400, "invalid_input", `${field}: ${problem}.`);

/** Throws a 400 Refusal. `at` is where the value lies in what the caller sent. */
export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  at: Path = [],
): z.output<Schema> {
  const result = schema.safeParse(value, { error: wording });
  if (!result.success)
    throw new Refusal(400, "invalid_input", describeIssues(result.error.issues, at));
  return result.data;
}
