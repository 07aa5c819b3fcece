import { RE2JS } from "re2js";
import type { EnvelopePart } from "./field-path";
import { isJsonObject } from "./json";

const OPERATORS = [
  "$eq",
  "$neq",
  "$gt",
  "$gte",
  "$lt",
  "$lte",
  "$in",
  "$nin",
  "$contains",
  "$starts_with",
  "$ends_with",
  "$regex",
  "$exists",
  "$and",
  "$or",
  "$not",
] as const;
export type Operator = (typeof OPERATORS)[number];

const HOOKDECK_SPELLINGS = new Map<string, Operator>([
  ["$exist", "$exists"],
  ["$startsWith", "$starts_with"],
  ["$endsWith", "$ends_with"],
]);

const MAX_DEPTH = 32;
const MAX_KEY_LENGTH = 500;
const MAX_REGEX_LENGTH = 1000;

type IssuePath = (string | number)[];
export interface PatternIssue {
  path: IssuePath;
  message: string;
}

export function operatorNamed(key: string): Operator | undefined {
  return OPERATORS.find((operator) => operator === key) ?? HOOKDECK_SPELLINGS.get(key);
}

/** Everything that is wrong with the pattern given for one target of a filter. */
export function patternIssues(part: EnvelopePart, pattern: unknown): PatternIssue[] {
  if (nestsDeeperThan(pattern, MAX_DEPTH)) {
    return [{ path: [], message: `A filter may nest at most ${MAX_DEPTH} levels deep` }];
  }
  return [...shapeIssues(part, pattern), ...issuesAt(pattern, [])];
}

/** Patterns that could never match, and would silently drop every event. */
function shapeIssues(part: EnvelopePart, pattern: unknown): PatternIssue[] {
  if (part === "body") return [];
  if (part === "headers" || part === "query") {
    return isJsonObject(pattern)
      ? []
      : [{ path: [], message: `${part} takes an object of names and values` }];
  }
  const onlyOperators =
    isJsonObject(pattern) && Object.keys(pattern).every((key) => key.startsWith("$"));
  if (typeof pattern === "string" || onlyOperators) return [];
  return [
    { path: [], message: `${part} takes a string, or operators such as $in and $starts_with` },
  ];
}

function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => nestsDeeperThan(child, levels - 1));
}

function issuesAt(pattern: unknown, parent: IssuePath): PatternIssue[] {
  if (Array.isArray(pattern)) return pattern.flatMap((entry, n) => issuesAt(entry, [...parent, n]));
  if (!isJsonObject(pattern)) return [];
  return Object.entries(pattern).flatMap(([key, operand]) => {
    const path = [...parent, key];
    if (key.length > MAX_KEY_LENGTH) {
      return [{ path: parent, message: `A key may be at most ${MAX_KEY_LENGTH} characters long` }];
    }
    if (!key.startsWith("$")) return issuesAt(operand, path);
    const operator = operatorNamed(key);
    if (!operator)
      return [{ path, message: `Unknown operator ${key}; use one of ${OPERATORS.join(", ")}` }];
    const needed = neededOperand(operator, operand);
    if (needed) return [{ path, message: `${key} takes ${needed}` }];
    return operator === "$and" || operator === "$or" || operator === "$not"
      ? issuesAt(operand, path)
      : [];
  });
}

/** What the operator takes, if the operand is something else. */
function neededOperand(operator: Operator, operand: unknown): string | null {
  switch (operator) {
    case "$gt":
    case "$gte":
    case "$lt":
    case "$lte":
      return ["number", "bigint", "string"].includes(typeof operand)
        ? null
        : "a number or a string";
    case "$starts_with":
    case "$ends_with":
      return [operand].flat().every((entry) => typeof entry === "string")
        ? null
        : "a string or a list of strings";
    case "$exists":
      return typeof operand === "boolean" ? null : "true or false";
    case "$and":
    case "$or":
      return Array.isArray(operand) && operand.length > 0
        ? null
        : "a list of at least one condition";
    case "$regex":
      return neededRegex(operand);
    case "$not":
      return null;
    default:
      return isJsonObject(operand) && Object.hasOwn(operand, "$ref")
        ? "a value; $ref is not supported"
        : null;
  }
}

function neededRegex(operand: unknown): string | null {
  if (typeof operand !== "string" || operand.length > MAX_REGEX_LENGTH) {
    return `a string of at most ${MAX_REGEX_LENGTH} characters`;
  }
  try {
    RE2JS.compile(operand);
    return null;
  } catch (error) {
    return `RE2 syntax, which has no lookaround or backreferences (${(error as Error).message})`;
  }
}
