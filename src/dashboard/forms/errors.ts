// Turns the API's refusals into messages at fields, in the form's words and units.
import type { FieldIssue } from "../../model/schemas/issues";
import { ApiError } from "../api/client";
import { formatDuration, formatNumber } from "../lib/format";
import type { FieldSpec } from "./spec";

export interface FieldError {
  /** Null if the form has no field for it. */
  name: string | null;
  message: string;
}

interface Issue {
  path: string;
  message: string;
}

const pathOf = ({ name, apiPath }: FieldSpec): string => apiPath ?? name;

const WORDING: Record<string, string> = {
  name_in_use: "is taken. Choose another",
  credential_required: "must be entered again, since it would now go somewhere else",
};

const issuesOf = ({ code, body }: ApiError): Issue[] =>
  ((body.issues ?? []) as FieldIssue[]).map(({ path, message }) => ({
    path: path.join("."),
    message: WORDING[code] ?? message,
  }));

function inWordsOf(field: FieldSpec, issue: Issue, fields: FieldSpec[]): string {
  const format = field.kind === "duration" ? formatDuration : formatNumber;
  const text = issue.message
    .replace(
      /\b(at least|at most) (\d+)(?: ms\b| milliseconds)?/g,
      (_all, bound: string, amount: string) => `${bound} ${format(Number(amount))}`,
    )
    .replace(
      /\bconfig(\.\w+)+/g,
      (path) => fields.find((other) => pathOf(other) === path)?.label ?? path,
    )
    .replace(/\.?$/, ".");
  // In an editor, the rest of the path says where to look.
  const inner = field.kind === "code" && issue.path.slice(pathOf(field).length + 1);
  if (inner) return `${inner}: ${text}`;
  if (/^(must|is|has|needs|cannot|does) /.test(text)) return `${field.label} ${text}`;
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Each issue goes to the field with the longest path that leads to it. */
export function fieldErrors(error: Error, fields: FieldSpec[]): FieldError[] {
  if (!(error instanceof ApiError)) return [];
  const longestFirst = fields.toSorted((a, b) => pathOf(b).length - pathOf(a).length);
  return issuesOf(error).map((issue) => {
    const field = longestFirst.find((each) => `${issue.path}.`.startsWith(`${pathOf(each)}.`));
    return field
      ? { name: field.name, message: inWordsOf(field, issue, fields) }
      : { name: null, message: [issue.path, issue.message].filter(Boolean).join(": ") };
  });
}
