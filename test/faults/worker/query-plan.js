/** The tables that grow with traffic. The others hold settings, and may be scanned. */
const RECORDS = "chunks|totals|request_replays|nonces|audit|jobs|waiting_jobs";
const WITH_ALIAS = new RegExp(`\\b(${RECORDS})"?\\s+(?:AS\\s+)?"?(\\w+)`, "gi");

/** The steps of a statement's EXPLAIN QUERY PLAN that read a whole table of records. */
export function wholeTableScans(text, plan) {
  const names = new Set([
    ...RECORDS.split("|"),
    ...[...text.matchAll(WITH_ALIAS)].map((match) => match[2]),
  ]);
  return plan
    .map(({ detail }) => detail)
    .filter((detail) => {
      const [, scanned, indexed] = /^SCAN (\w+)|^SEARCH (\w+) USING AUTOMATIC/.exec(detail) ?? [];
      return names.has(scanned ?? indexed) && !detail.includes("VIRTUAL TABLE");
    });
}
