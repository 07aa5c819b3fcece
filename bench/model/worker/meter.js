/** What this isolate has used since it started. D1's share is counted in d1-thread.js. */
export const totals = {
  objectRowsWritten: 0,
  objectRowsRead: 0,
  objectCalls: 0,
  objectSeconds: 0,
  queueOperations: 0,
  r2Writes: 0,
  r2Reads: 0,
  workerRequests: 0,
};

/** By id, each object's `{className, calls, thread}`. */
export const objects = new Map();

/** Calls `onWritten` with the rows that an object writes. An alarm or a key counts as one. */
export function meterStorage(storage, onWritten) {
  const countWritten = (rows) => {
    totals.objectRowsWritten += rows;
    onWritten(rows);
  };
  const countAsRow = (owner, method) => {
    const real = owner[method].bind(owner);
    owner[method] = (...args) => {
      countWritten(1);
      return real(...args);
    };
  };
  const exec = storage.sql.exec.bind(storage.sql);
  storage.sql.exec = (...args) => {
    const cursor = exec(...args);
    // A cursor knows its totals only once its caller has read it.
    queueMicrotask(() => {
      countWritten(cursor.rowsWritten);
      totals.objectRowsRead += cursor.rowsRead;
    });
    return cursor;
  };
  // Each read of `kv` may give a new object, which would not be the one that counts.
  Object.defineProperty(storage, "kv", { value: storage.kv });
  for (const method of ["put", "delete"]) countAsRow(storage.kv, method);
  for (const method of ["setAlarm", "deleteAlarm"]) countAsRow(storage, method);
}
