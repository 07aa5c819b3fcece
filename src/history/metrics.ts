import type { Env } from "../env";
import { isoTime } from "../model/schemas/common";
import { invalidInput } from "../model/schemas/issues";
import {
  GRANULARITIES,
  GRANULARITY_SECONDS,
  type Granularity,
  MEASURES,
  type Metrics,
  type MetricsSubject,
} from "../model/schemas/metrics";
import { DAY_MS } from "../model/settings";
import { percentile } from "../store/records/latency";
import { during, type Selection } from "../store/records/selection";
import type { Facet } from "../store/records/subjects";
import { sumOf, type Tally, TooFine, tally } from "../store/records/tally";

const MAX_POINTS = 2000;
const USUAL_POINTS = 300;

type Measure<S extends MetricsSubject> = (tallies: Tally<S>[]) => number;

const counting =
  <S extends MetricsSubject>(counts: (facet: Facet<S>) => unknown): Measure<S> =>
  (tallies) =>
    sumOf(tallies.filter(({ facet }) => counts(facet)));

const withStatus = <S extends MetricsSubject>(wanted: string): Measure<S> =>
  counting<S>((facet) => (facet as Record<string, unknown>).status === wanted);

const latency =
  (share: number): Measure<"attempts"> =>
  (tallies) =>
    percentile(
      tallies.map(({ facet, n }) => ({ slot: facet.slot, n })),
      share,
    );

const MEASURED: { [S in MetricsSubject]: Record<(typeof MEASURES)[S][number], Measure<S>> } = {
  requests: {
    count: sumOf,
    accepted_count: withStatus("accepted"),
    rejected_count: withStatus("rejected"),
    retry_count: counting(({ retry_kind }) => retry_kind),
  },
  events: {
    count: counting(({ ignored_reason }) => !ignored_reason),
    delivered_count: withStatus("SUCCESSFUL"),
    failed_count: withStatus("FAILED"),
    cancelled_count: counting(
      ({ status, ignored_reason }) => status === "CANCELLED" && !ignored_reason,
    ),
    unresolved_count: counting(({ unresolved }) => unresolved),
    queued_count: withStatus("QUEUED"),
    scheduled_count: withStatus("SCHEDULED"),
    processing_count: withStatus("SCHEDULED"),
    hold_count: withStatus("HOLD"),
    ignored_count: counting(({ ignored_reason }) => ignored_reason),
    retry_count: counting(({ retry_kind, ignored_reason }) => retry_kind && !ignored_reason),
  },
  attempts: {
    count: sumOf,
    delivered_count: withStatus("SUCCESSFUL"),
    failed_count: withStatus("FAILED"),
    latency_p50: latency(0.5),
    latency_p95: latency(0.95),
    latency_p99: latency(0.99),
  },
};

interface Wanted {
  from?: number;
  to?: number;
  granularity?: Granularity;
  measures?: string[];
}

export async function metricsOf<S extends MetricsSubject>(
  env: Env,
  selection: Selection<S>,
  wanted: Wanted,
): Promise<Metrics> {
  const to = wanted.to ?? Date.now() + 1;
  const from = wanted.from ?? to - DAY_MS;
  if (from >= to) throw invalidInput("from", "must be before to");
  const pointsAt = (granularity: Granularity): number => {
    const stepMs = GRANULARITY_SECONDS[granularity] * 1000;
    return Math.ceil(to / stepMs) - Math.floor(from / stepMs);
  };
  const granularity =
    wanted.granularity ??
    GRANULARITIES.find((candidate) => pointsAt(candidate) <= USUAL_POINTS) ??
    "1d";
  const points = pointsAt(granularity);
  // A range of exactly 2,000 steps touches one more when it does not start on a step.
  if (to - from > MAX_POINTS * GRANULARITY_SECONDS[granularity] * 1000) {
    throw invalidInput(
      "granularity",
      `${granularity} makes ${points} points; ` +
        `choose a coarser one, or a shorter range, for at most ${MAX_POINTS}`,
    );
  }

  const step = GRANULARITY_SECONDS[granularity];
  const subject = selection.subject;
  const measures: Record<string, Measure<S>> = MEASURED[subject];
  const measured = (tallies: Tally<S>[]): Record<string, number> =>
    Object.fromEntries(
      (wanted.measures ?? MEASURES[subject]).map((name) => [name, measures[name]?.(tallies) ?? 0]),
    );
  const tallies = await tally(env, { ...selection, ...during(from, to) }, step).catch((error) => {
    if (!(error instanceof TooFine)) throw error;
    if (!wanted.granularity) return null;
    throw invalidInput(
      "granularity",
      "is too fine for this much traffic; choose 1m or a shorter range",
    );
  });
  if (!tallies) return metricsOf(env, selection, { ...wanted, granularity: "1m" });
  const byBucket = Map.groupBy(tallies, ({ bucket }) => bucket);
  const start = Math.floor(from / 1000 / step) * step;
  const series = Array.from({ length: points }, (_, position) => {
    const bucket = start + position * step;
    return { timestamp: isoTime(bucket * 1000), ...measured(byBucket.get(bucket) ?? []) };
  });
  return {
    date_range: { start: isoTime(from), end: isoTime(to) },
    granularity,
    series,
    totals: measured(tallies),
  };
}
