import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";
import type uPlot from "uplot";
import { Link, useLocation } from "wouter";
import type { MEASURES, Metrics, MetricsSubject } from "../../model/schemas/metrics";
import { CANCELLED, eventsHref, type ListFilter, requestsHref } from "../history/filters";
import { formatDuration, formatNumber, formatTime } from "../lib/format";
import { Card } from "../ui/layout";
import { createPlot, fitToParent, type PlotSeries, type PlotSetup, plotData, utcDay } from "./plot";

interface Series extends PlotSeries {
  measure: (typeof MEASURES)[MetricsSubject][number];
  /** The list that has the same count, if there is one. */
  status?: string;
}

const [GREEN, RED, AMBER, VIOLET, BLUE] = ["#22a875", "#ef4b55", "#eda12b", "#9b7bf0", "#4c8df6"];
const GREY = "#8891a5";

const CHARTS: Record<MetricsSubject, { title: string; kind: PlotSetup["kind"]; series: Series[] }> =
  {
    requests: {
      title: "Requests",
      kind: "bars",
      series: [
        { measure: "accepted_count", label: "Accepted", status: "accepted", color: BLUE },
        { measure: "rejected_count", label: "Rejected", status: "rejected", color: RED },
      ],
    },
    events: {
      title: "Events",
      kind: "bars",
      series: [
        { measure: "delivered_count", label: "Successful", status: "SUCCESSFUL", color: GREEN },
        { measure: "failed_count", label: "Failed", status: "FAILED", color: RED },
        { measure: "scheduled_count", label: "Scheduled", status: "SCHEDULED", color: AMBER },
        { measure: "hold_count", label: "Hold", status: "HOLD", color: VIOLET },
        { measure: "queued_count", label: "Queued", status: "QUEUED", color: BLUE },
        { measure: "cancelled_count", label: "Cancelled", status: "CANCELLED", color: GREY },
      ],
    },
    attempts: {
      title: "Reply time",
      kind: "latency",
      series: [
        { measure: "latency_p50", label: "p50", color: BLUE },
        { measure: "latency_p95", label: "p95", color: AMBER },
        { measure: "latency_p99", label: "p99", color: RED },
      ],
    },
  };

function bucketEdges({ series, date_range }: Metrics): number[] {
  const starts = series.map(({ timestamp }) => Date.parse(timestamp));
  const [first, second] = starts;
  return [
    ...starts,
    first && second ? first + (second - first) * starts.length : Date.parse(date_range.end),
  ];
}

const bucketLabel = (start: string, { granularity }: Metrics): string =>
  granularity === "1d" ? utcDay(Date.parse(start)) : `${formatTime(start)}, for ${granularity}`;

interface Props {
  subject: MetricsSubject;
  metrics: Metrics | undefined;
  /** What the chart covers, for the lists it opens. */
  filter: ListFilter;
}

export function Chart({ subject, metrics, filter }: Props): ReactNode {
  const { title, kind, series } = CHARTS[subject];
  const [, navigate] = useLocation();
  const [bucket, setBucket] = useState<number | null>(null);
  const [plot, setPlot] = useState<uPlot>();
  const parent = useRef<HTMLDivElement>(null);
  const listHref = subject === "requests" ? requestsHref : eventsHref;

  const openList = useEffectEvent((first: number, last: number) => {
    if (!metrics) return;
    const edges = bucketEdges(metrics);
    const { start, end } = metrics.date_range;
    // The first and last bars count only the part of their bucket that is within the range.
    const from = new Date(Math.max(edges[first] ?? 0, Date.parse(start))).toISOString();
    const to = new Date(Math.min(edges[last + 1] ?? Infinity, Date.parse(end))).toISOString();
    navigate(listHref({ ...filter, from, to }));
  });
  useEffect(() => {
    const element = parent.current as HTMLElement;
    const created = createPlot(element, {
      series,
      kind,
      onPoint: setBucket,
      onSelect: (first, last) => openList(first, last),
    });
    const observer = fitToParent(created, element);
    setPlot(created);
    return () => {
      observer.disconnect();
      created.destroy();
    };
  }, [series, kind]);
  useEffect(() => {
    const values = series.map(
      ({ measure }) => metrics?.series.map((point) => Number(point[measure] ?? 0)) ?? [],
    );
    // While another period loads the chart is empty, and does not show the last one's bars.
    plot?.setData(metrics ? plotData(kind, bucketEdges(metrics), values) : [[], ...values]);
  }, [plot, metrics, series, kind]);

  const point = bucket === null ? undefined : metrics?.series[bucket];
  const format = kind === "bars" ? formatNumber : formatDuration;
  const hint = point && metrics ? bucketLabel(point.timestamp, metrics) : "Drag to open a period";
  return (
    <Card title={title} actions={<small>{hint}</small>}>
      <div
        ref={parent}
        className="plot"
        role="img"
        aria-label={`${title} over time. The totals follow.`}
      />
      <div className="legend">
        {series.map(({ measure, label, color, status }) => {
          const total = metrics ? format(Number((point ?? metrics.totals)[measure] ?? 0)) : "–";
          const entry = (
            <>
              <span className="swatch" style={{ background: color }} />
              {label} <b>{total}</b>
            </>
          );
          return status ? (
            <Link
              key={measure}
              href={listHref({ ...filter, ...(status === "CANCELLED" ? CANCELLED : { status }) })}
            >
              {entry}
            </Link>
          ) : (
            <span key={measure}>{entry}</span>
          );
        })}
      </div>
    </Card>
  );
}
