/** Totals since the start. On the local runtime a Worker and its objects share one isolate, and so this module. */
export const meter = {
  d1RowsWritten: 0,
  d1RowsRead: 0,
  objectRowsWritten: 0,
  objectRowsRead: 0,
  objectCalls: 0,
  queueOperations: 0,
  r2Writes: 0,
  r2Reads: 0,
  workerRequests: 0,
};

export const readMeter = () => meter;

function countAsRow(owner, method) {
  const real = owner[method].bind(owner);
  owner[method] = (...args) => {
    meter.objectRowsWritten++;
    return real(...args);
  };
}

export function meterStorage(storage) {
  const exec = storage.sql.exec.bind(storage.sql);
  storage.sql.exec = (...args) => {
    const cursor = exec(...args);
    // A cursor knows its totals only once its caller has read it.
    queueMicrotask(() => {
      meter.objectRowsWritten += cursor.rowsWritten;
      meter.objectRowsRead += cursor.rowsRead;
    });
    return cursor;
  };
  // Each read of `kv` may give a new object, which would not be the one that counts.
  Object.defineProperty(storage, "kv", { value: storage.kv });
  for (const method of ["put", "delete"]) countAsRow(storage.kv, method);
  for (const method of ["setAlarm", "deleteAlarm"]) countAsRow(storage, method);
}
