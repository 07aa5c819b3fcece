import { DrizzleQueryError } from "drizzle-orm";
import { ZodError } from "zod";
import { logError } from "../log";
import { describeIssues } from "../model/issues";
import { Refusal } from "../model/refusal";
import { json } from "./route";

const HEADERS: Record<number, Record<string, string>> = {
  401: { "www-authenticate": "Bearer" },
  503: { "retry-after": "5" },
};

const answer = (status: number, error: string, message: string): Response =>
  json({ error, message }, status, HEADERS[status]);

/** D1 marks its errors in their message, and Durable Objects with a property. */
const isOutage = (error: unknown): boolean =>
  error instanceof Error &&
  (/^D1[_ ]|Network connection lost/.test(error.message) ||
    "retryable" in error ||
    "overloaded" in error);

/** The one place where an error becomes an HTTP answer. `route` is a declared path, which holds nothing a caller sent. */
export function errorResponse(error: unknown, route: string): Response {
  if (error instanceof Refusal) return answer(error.status, error.code, error.message);
  if (error instanceof ZodError) return answer(400, "invalid_input", describeIssues(error.issues));
  logError("api", error, { route });
  if (error instanceof DrizzleQueryError || isOutage(error)) {
    return answer(
      503,
      "storage_unavailable",
      "Storage did not answer. A change may or may not have been made: read the record, then try again.",
    );
  }
  return answer(
    500,
    "internal_error",
    "The gateway failed to handle this call. The cause is in its log.",
  );
}
