// What an isolate has seen. The test collects it over HTTP.
export const journal = {
  /** Deployed limits that were broken. */
  violations: new Set(),
  /** D1 statements that must not scan, with one sample of their parameters. */
  statements: new Map(),
  /** Faults injected and lines logged, by kind. */
  tally: {},
  /** Logged errors, by kind and message. */
  errors: new Set(),
  bodyBytes: { held: 0, peak: 0 },
};

export function count(kind) {
  journal.tally[kind] = (journal.tally[kind] ?? 0) + 1;
}

export function takeJournal() {
  const { violations, statements, tally, errors, bodyBytes } = journal;
  Object.assign(journal, {
    violations: new Set(),
    statements: new Map(),
    tally: {},
    errors: new Set(),
  });
  return {
    violations: [...violations],
    statements: [...statements],
    tally,
    errors: [...errors],
    peakBodyBytes: bodyBytes.peak,
  };
}

console.log = console.error = (line) => {
  const { what, error } = `${line}`.startsWith("{")
    ? JSON.parse(line)
    : { what: "console", error: `${line}` };
  count(what);
  if (error) journal.errors.add(`${what}: ${error}`);
};
