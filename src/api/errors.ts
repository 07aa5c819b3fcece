import { ZodError } from "zod";
import { logError } from "../log";
import { Refusal } from "../model/refusal";
import { invalidIssues } from "../model/schemas/issues";
import { json } from "./route";

const HEADERS: Record<number, Record<string, string>> = {
  401: { "www-authenticate": "Bearer" },
  503: { "retry-after": "5" },
};

const answer = (status: number, error: string, message: string, details?: object): Response =>
  json({ error, message, ...details }, status, HEADERS[status]);

/** D1 marks its errors in their message, and Durable Objects with a property. */
const isOutage = (error: unknown): boolean =>
  error instanceof Error &&
  (/^D1[_ ]|Network connection lost/.test(error.message) ||
    "retryable" in error ||
    "overloaded" in error);

/** The one place where an error becomes an answer. `route` holds nothing that a caller sent. */
export function errorResponse(thrown: unknown, route: string): Response {
  const error = thrown instanceof ZodError ? invalidIssues(thrown.issues) : thrown;
  if (error instanceof Refusal)
    return answer(error.status, error.code, error.message, error.details);
  logError("api", error, { route });
  if (isOutage(error)) {
    return answer(
      503,
      "storage_unavailable",
      "Storage did not answer. A change may or may not have been made: " +
        "read the record, then try again.",
    );
  }
  return answer(
    500,
    "internal_error",
    "The gateway failed to handle this call. The cause is in its log.",
  );
}
