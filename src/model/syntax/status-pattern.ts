/** An inclusive range of HTTP statuses. */
export interface StatusPattern {
  from: number;
  to: number;
  excluded: boolean;
}

const LOWEST = 100;
const HIGHEST = 599;
const PATTERN = /^(!?)\s*(?:([1-5]\d\d)\s*-\s*([1-5]\d\d)|(?:([<>]=?)\s*)?([1-5]\d\d|600))$/;

/**
 * Reads `429`, `"500-599"`, `">=500"` or `"!501"`; null if it is none of these or covers no status.
 */
export function parseStatusPattern(pattern: string | number): StatusPattern | null {
  const match = PATTERN.exec(String(pattern).trim());
  if (!match) return null;
  const [, not, first, last, comparison, status] = match;
  const [from, to] = first ? [Number(first), Number(last)] : rangeOf(comparison, Number(status));
  return from <= Math.min(to, HIGHEST) ? { from, to, excluded: not === "!" } : null;
}

function rangeOf(comparison: string | undefined, status: number): [number, number] {
  switch (comparison) {
    case ">":
      return [status + 1, HIGHEST];
    case ">=":
      return [status, HIGHEST];
    case "<":
      return [LOWEST, status - 1];
    case "<=":
      return [LOWEST, status];
    default:
      return [status, status];
  }
}
