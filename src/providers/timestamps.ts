import type { Timestamp } from "../model/provider-table";
import { refused, VERIFIED, type Verdict } from "./types";

const RFC_3339 = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)$/;

/**
 * Strict even with no tolerance: where nothing separates time from body, text could be moved
 * between them.
 */
function parse(text: string, unit: Timestamp["unit"]): number {
  if (unit === "iso") return RFC_3339.test(text) ? Date.parse(text) : Number.NaN;
  return /^\d{1,15}$/.test(text) ? Number(text) * (unit === "s" ? 1000 : 1) : Number.NaN;
}

export function checkTime(
  rule: Pick<Timestamp, "unit" | "tolerance">,
  text: string,
  receivedAt: number,
): Verdict {
  const age = (receivedAt - parse(text, rule.unit)) / 1000;
  if (Number.isNaN(age)) return refused("The signed timestamp is not a valid time");
  if (rule.tolerance === null || Math.abs(age) <= rule.tolerance) return VERIFIED;
  const distance = `${Math.ceil(Math.abs(age))} s ${age > 0 ? "old" : "in the future"}`;
  return refused(`The signature is ${distance}, and the limit is ${rule.tolerance} s`);
}

export function formatTime(now: number, unit: Timestamp["unit"]): string {
  return unit === "iso"
    ? new Date(now).toISOString()
    : String(Math.floor(unit === "s" ? now / 1000 : now));
}
