import { parseJson, stringifyJson } from "./syntax/json";

/**
 * Release 0.1.0 ran every transformation before any filter, however they were listed. This lists
 * its stored rules so that they act the same: early filters move behind the last transformation.
 */
export function transformsBeforeFilters(rulesText: string): string {
  const rules = parseJson(rulesText) as { type: string }[];
  const end = rules.findLastIndex(({ type }) => type === "transform") + 1;
  const { early = [], others = [] } = Object.groupBy(rules.slice(0, end), ({ type }) =>
    type === "filter" ? "early" : "others",
  );
  return early.length > 0 ? stringifyJson([...others, ...early, ...rules.slice(end)]) : rulesText;
}
