import { isoTime } from "../model/common";
import { invalidInput } from "../model/issues";
import {
  GRANULARITIES,
  GRANULARITY_SECONDS,
  type Granularity,
  MEASURES,
  type Metrics,
  type MetricsSubject,
} from "../model/metrics";
import { DAY_MS } from "../model/settings";
import type { AttemptFacet, EventFacet, RequestFacet } from "../store/facets";
import { percentile } from "../store/latency";
import { type Tally, tally } from "../store/tally";
import type { Selection } from "./selection";

const MAX_POINTS = 2000;
const USUAL_POINTS = 300;

type Measure = (tallies: Tally[]) => number;

function counting<Facet>(counts: (facet: Facet) => unknown): Measure {
  const verdicts = new Map<string, boolean>();
  return (tallies) =>
    tallies.reduce((sum, { facet, n }) => {
      if (!verdicts.has(facet)) verdicts.set(facet, Boolean(counts(JSON.parse(facet))));
      return verdicts.get(facet) ? sum + n : sum;
    }, 0);
}

const withStatus = (wanted: string): Measure =>
  counting<RequestFacet | EventFacet | AttemptFacet>(([status]) => status === wanted);
const EVERYTHING = counting(() => true);

const MEASURED: {
  [Subject in MetricsSubject]: Record<(typeof MEASURES)[Subject][number], Measure>;
} = {
  requests: {
    count: EVERYTHING,
    accepted_count: withStatus("accepted"),
    rejected_count: withStatus("rejected"),
    retry_count: counting<RequestFacet>(([, , retryKind]) => retryKind),
  },
  events: {
    count: counting<EventFacet>(([, , , , ignored]) => !ignored),
    delivered_count: withStatus("SUCCESSFUL"),
    failed_count: withStatus("FAILED"),
    cancelled_count: counting<EventFacet>(
      ([status, , , , ignored]) => status === "CANCELLED" && !ignored,
    ),
    unresolved_count: counting<EventFacet>(
      ([status, , , , , covered]) => status === "FAILED" && !covered,
    ),
    queued_count: withStatus("QUEUED"),
    scheduled_count: withStatus("SCHEDULED"),
    processing_count: withStatus("SCHEDULED"),
    hold_count: withStatus("HOLD"),
    ignored_count: counting<EventFacet>(([, , , , ignored]) => ignored),
    retry_count: counting<EventFacet>(([, , , retryKind, ignored]) => retryKind && !ignored),
  },
  attempts: {
    count: EVERYTHING,
    delivered_count: withStatus("SUCCESSFUL"),
    failed_count: withStatus("FAILED"),
    latency_p50: (tallies) => percentile(tallies, 0.5),
    latency_p95: (tallies) => percentile(tallies, 0.95),
    latency_p99: (tallies) => percentile(tallies, 0.99),
  },
};

interface Wanted {
  granularity?: Granularity;
  measures?: string[];
}

export async function metricsOf(
  db: D1Database,
  selection: Selection,
  wanted: Wanted,
): Promise<Metrics> {
  const to = selection.span.to ?? Date.now() + 1;
  const from = selection.span.from ?? to - DAY_MS;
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
      `${granularity} makes ${points} points; choose a coarser one, or a shorter range, for at most ${MAX_POINTS}`,
    );
  }

  const step = GRANULARITY_SECONDS[granularity];
  const subject = selection.ledger.name;
  const measures: Record<string, Measure> = MEASURED[subject];
  const measured = (tallies: Tally[]): Record<string, number> =>
    Object.fromEntries(
      (wanted.measures ?? MEASURES[subject]).map((name) => [name, measures[name]?.(tallies) ?? 0]),
    );
  const tallies = await tally(db, selection, { from, to }, step);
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
