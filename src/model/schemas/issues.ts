import type { z } from "zod";
import { Refusal, type RefusalStatus } from "../refusal";
import { placeOf, settableKeys } from "./unknown-keys";

type Issue = z.core.$ZodIssue;
type Path = readonly PropertyKey[];

/** One wrong field, for a form to show in its own words and units. */
export interface FieldIssue {
  path: (string | number)[];
  message: string;
  /** The limit that was passed: of a number, or of the length of a text or a list. */
  minimum?: number;
  maximum?: number;
}

const MAX_ISSUES = 20;
const MAX_DESCRIBED = 5;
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

/** Words for issues that a schema has none for. None repeats the value, which may be a secret. */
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
      const known = settableKeys(issue.inst as z.ZodObject).map(([key]) => key);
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

function fieldIssues(issue: Issue, parent: Path, root?: z.ZodType): FieldIssue[] {
  const path = [...parent, ...issue.path] as FieldIssue["path"];
  const { message } = issue;
  switch (issue.code) {
    case "too_small":
      return [{ path, message, minimum: Number(issue.minimum) }];
    case "too_big":
      return [{ path, message, maximum: Number(issue.maximum) }];
    case "invalid_key":
      return issue.issues.map((inner) => ({ path, message: `the name ${inner.message}` }));
    case "unrecognized_keys":
      return issue.keys.slice(0, MAX_ISSUES).map((key) => {
        // A key in a list's item, such as a rule, does not belong elsewhere in the record.
        const place = root && path.every((step) => typeof step === "string") && placeOf(root, key);
        return {
          path: [...path, key.slice(0, MAX_ISSUE_LENGTH)],
          message: place ? `is not known here; use ${place}` : message,
        };
      });
    case "invalid_union": {
      if (message !== "Invalid input") return [{ path, message }];
      // The branch that has the value's type knows what is wrong with it.
      const closest = issue.errors.find((branch) => !isWrongType(branch));
      if (closest) return closest.slice(0, MAX_ISSUES).flatMap((one) => fieldIssues(one, path));
      const wishes = new Set(issue.errors.flat().map((inner) => inner.message));
      return [{ path, message: [...wishes].join(", or ") || message }];
    }
    default:
      return [{ path, message }];
  }
}

/** Its message names each wrong field, as in `rules[0].window: must be at least 1000.` */
export function fieldRefusal(status: RefusalStatus, code: string, issues: FieldIssue[]): Refusal {
  const lines = issues.slice(0, MAX_DESCRIBED).map(({ path, message }) => {
    const line = path.length > 0 ? `${pathText(path)}: ${message}` : message;
    return line.slice(0, MAX_ISSUE_LENGTH).replace(/\.?$/, ".");
  });
  if (issues.length > MAX_DESCRIBED) lines.push("And more.");
  return new Refusal(status, code, lines.join(" "), { issues: issues.slice(0, MAX_ISSUES) });
}

/** `at` is where the value lies in what the caller sent, and `root` is the schema of all that. */
export const invalidIssues = (issues: readonly Issue[], at: Path = [], root?: z.ZodType): Refusal =>
  fieldRefusal(
    400,
    "invalid_input",
    issues.slice(0, MAX_ISSUES).flatMap((issue) => fieldIssues(issue, at, root)),
  );

/** `field` is a path, or its text such as `rules[0].window`. */
export function invalidInput(
  field: string | FieldIssue["path"],
  message: string,
  limit: Pick<FieldIssue, "minimum" | "maximum"> = {},
): Refusal {
  const path =
    typeof field === "string"
      ? (field.match(/[^.[\]]+/g) ?? []).map((step) => (/^\d+$/.test(step) ? Number(step) : step))
      : field;
  return fieldRefusal(400, "invalid_input", [{ path, message, ...limit }]);
}

/** Throws a 400 Refusal. `at` is where the value lies in what the caller sent. */
export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  at: Path = [],
): z.output<Schema> {
  const result = schema.safeParse(value, { error: wording });
  if (result.success) return result.data;
  throw invalidIssues(result.error.issues, at, at.length === 0 ? schema : undefined);
}
