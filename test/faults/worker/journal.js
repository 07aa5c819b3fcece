// What an isolate has seen. The test collects it over HTTP.
export const journal = {
  /** Deployed limits that were broken. */
  violations: new Set(),
  /** D1 statements that must not scan, with the number of their parameters. */
  statements: new Map(),
  /** Faults injected and lines logged, by kind. */
  tally: {},
  /** Logged errors, by kind and message. */
  errors: new Set(),
  /** The objects that were called. */
  objects: new Map(),
};

export function count(kind) {
  journal.tally[kind] = (journal.tally[kind] ?? 0) + 1;
}

export function takeJournal() {
  const { violations, statements, tally, errors, objects } = journal;
  const taken = {
    violations: [...violations],
    statements: [...statements],
    tally,
    errors: [...errors],
    objects: [...objects],
  };
  for (const collection of [violations, statements, errors, objects]) collection.clear();
  journal.tally = {};
  return taken;
}

console.log = console.error = (line) => {
  const { what, error } = `${line}`.startsWith("{")
    ? JSON.parse(line)
    : { what: "console", error: `${line}` };
  count(what);
  if (error) journal.errors.add(`${what}: ${error}`);
};
