/** Workers Paid, as of November 2026: dollars per million, beyond the millions that $5 a month includes. */
export const METERS = {
  d1RowsWritten: { label: "D1 rows written", dollars: 1, included: 50 },
  d1RowsRead: { label: "D1 rows read", dollars: 0.001, included: 25_000 },
  objectRowsWritten: { label: "object rows written", dollars: 1, included: 50 },
  objectRowsRead: { label: "object rows read", dollars: 0.001, included: 25_000 },
  objectCalls: { label: "object calls and alarms", dollars: 0.15, included: 1 },
  queueOperations: { label: "Queue operations", dollars: 0.4, included: 1 },
  r2Writes: { label: "R2 writes and lists", dollars: 4.5, included: 1 },
  r2Reads: { label: "R2 reads", dollars: 0.36, included: 10 },
  workerRequests: { label: "Worker requests", dollars: 0.3, included: 10 },
};
