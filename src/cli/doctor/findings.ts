import type { Latencies } from "../../model/schemas/listeners";
import { safeLine } from "../terminal/output";
import { paint } from "../terminal/style";
import { table } from "../terminal/table";

export interface Check {
  name: string;
  status: "ok" | "warning" | "failed";
  detail: string;
}

export interface Latency {
  name: keyof Latencies;
  samples: number;
  median_ms: number | null;
  slowest_ms: number | null;
  assumed_ms: number;
}

export interface Findings {
  checks: Check[];
  latencies: Latency[];
}

const LABELS: Record<keyof Latencies, string> = {
  d1RoundTrip: "D1 query",
  objectCall: "Object call",
  r2Put: "R2 write",
  r2Get: "R2 read",
  queueSend: "Queue send",
  queueDelivery: "Queue delivery",
};

export const median = (values: number[]): number | null =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? null;

const MARKS = { ok: ["green", "✓"], warning: ["yellow", "!"], failed: ["red", "✗"] } as const;

export function describeFindings({ checks, latencies }: Findings): string {
  const width = Math.max(...checks.map(({ name }) => name.length));
  const lines = checks.map(({ name, status, detail }) => {
    const [style, mark] = MARKS[status];
    return `${paint(style, mark)} ${name.padEnd(width)}  ${safeLine(detail)}`;
  });
  if (latencies.length === 0) return lines.join("\n");
  const times = table(latencies, {
    "MS FROM THE WORKER": ({ name }) => LABELS[name],
    MEDIAN: ({ median_ms }) => median_ms,
    SLOWEST: ({ slowest_ms }) => slowest_ms,
    SAMPLES: ({ samples }) => samples,
    "BENCHMARK ASSUMES": ({ assumed_ms }) => assumed_ms,
  });
  return [...lines, "", times].join("\n");
}

/** One line, for the end of a deploy. */
export const describeLatencies = (latencies: Latency[]): string =>
  latencies
    .map(({ name, median_ms, assumed_ms }) => `${LABELS[name]} ${median_ms ?? "-"} (${assumed_ms})`)
    .join(", ");
