import type { Metrics } from "../../model/schemas/metrics";
import type { BulkOperation } from "../../model/schemas/recovery";
import { paint, shortTime, terminalWidth } from "./style";

const LEVELS = " ▁▂▃▄▅▆▇█";
const BAR_WIDTH = 30;

const isLatency = (measure: string): boolean => measure.startsWith("latency");

/** Merges neighbours until the series fits: counts add up, and a latency keeps its worst. */
function merged(values: number[], step: number, measure: string): number[] {
  return Array.from({ length: Math.ceil(values.length / step) }, (_, index) => {
    const part = values.slice(index * step, (index + 1) * step);
    return isLatency(measure) ? Math.max(...part) : part.reduce((sum, value) => sum + value, 0);
  });
}

/** One row of bars for each measure, each on its own scale. */
export function chart({ date_range: range, granularity, series, totals }: Metrics): string {
  const measures = Object.keys(totals);
  const labelWidth = Math.max(...measures.map((measure) => measure.length));
  const step = Math.ceil(series.length / Math.max(terminalWidth() - labelWidth - 28, 10)) || 1;
  const rows = measures.map((measure) => {
    const points = series.map((point) => Number(point[measure] ?? 0));
    const values = merged(points, step, measure);
    const peak = Math.max(0, ...values);
    const bars = values.map((value) => LEVELS[Math.ceil((value / (peak || 1)) * 8)]).join("");
    const total = `${totals[measure]}${isLatency(measure) ? " ms" : ""}`.padStart(9);
    const style = /failed|rejected/.test(measure) ? "red" : "cyan";
    return `${measure.padEnd(labelWidth)} ${total} │${paint(style, bars)}│ peak ${peak}`;
  });
  const bar = step > 1 ? `${step} × ${granularity}` : granularity;
  return [`${shortTime(range.start)} to ${shortTime(range.end)}, ${bar} per bar`, ...rows].join(
    "\n",
  );
}

export function progressBar({
  status,
  total_count: total,
  done_count: done,
  failed_count: failed,
}: BulkOperation): string {
  const share = status === "COMPLETED" ? 1 : Math.min((done + failed) / (total || 1), 1);
  const bar = "█".repeat(Math.floor(share * BAR_WIDTH)).padEnd(BAR_WIDTH, "░");
  return `${bar} ${done + failed}/${total} ${status}${failed ? `, ${failed} failed` : ""}`;
}
