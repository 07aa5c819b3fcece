/** Ids and counts only: a log line never carries a payload, a header or a secret. */
export type LogFields = Record<string, string | number | boolean | null>;

export function logEvent(what: string, fields: LogFields = {}): void {
  console.log(JSON.stringify({ level: "info", what, ...fields }));
}

export function logError(what: string, error: unknown, fields: LogFields = {}): void {
  console.error(JSON.stringify({ level: "error", what, error: describeError(error), ...fields }));
}

export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return typeof error;
  // drizzle's message lists the query's parameters, and JSON.parse quotes its input.
  if (error.cause instanceof Error) return describeError(error.cause);
  return error instanceof SyntaxError
    ? error.name
    : `${error.name}: ${error.message.slice(0, 300)}`;
}
