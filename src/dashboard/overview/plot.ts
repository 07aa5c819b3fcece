import uPlot from "uplot";
import { DURATION_UNITS, formatDuration } from "../lib/format";

export interface PlotSeries {
  label: string;
  color: string;
}

export interface PlotSetup {
  series: readonly PlotSeries[];
  /** Stacked counts, or lines of milliseconds. */
  kind: "bars" | "latency";
  /** Which bucket is under the pointer. */
  onPoint: (bucket: number | null) => void;
  /** The first and last bucket of a drag or click. */
  onSelect: (first: number, last: number) => void;
}

const HEIGHT = 170;
const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });
// Mid tones, which read on a light and a dark card alike.
const AXIS: uPlot.Axis = {
  stroke: "#7b8496",
  font: "11px Inter, system-ui, sans-serif",
  ticks: { show: false },
};
const WHOLE_STEPS = Array.from({ length: 10 }, (_, power) =>
  [1, 2, 5].map((step) => step * 10 ** power),
).flat();

/** The gateway's daily buckets are days in UTC, and are labelled so. */
const isDaily = ({ data: [edges] }: uPlot): boolean =>
  (edges[1] ?? 0) - (edges[0] ?? 0) === DURATION_UNITS.d;

export const utcDay = (time: number): string =>
  `${new Date(time).toLocaleString("en", { month: "short", day: "numeric", timeZone: "UTC" })} UTC`;

function timeLabels(
  plot: uPlot,
  ticks: number[],
  _axis: number,
  _space: number,
  step: number,
): string[] {
  if (isDaily(plot)) return ticks.map(utcDay);
  const day = { month: "short", day: "numeric" } as const;
  const clock = {
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
    second: step < 60_000 ? "2-digit" : undefined,
  } as const;
  return ticks.map((tick) => {
    const date = new Date(tick);
    return date.toLocaleString("en", tick === new Date(tick).setHours(0, 0, 0, 0) ? day : clock);
  });
}

/** `edges` has one time more than each series has values: the end of the last bucket. */
export function plotData(
  kind: PlotSetup["kind"],
  edges: number[],
  series: number[][],
): uPlot.AlignedData {
  if (kind === "latency")
    return [edges, ...series.map((values) => [...values.map((ms) => ms || null), null]).reverse()];
  let below: number[] = [];
  const stacked = series.map((values) => {
    below = values.map((value, bucket) => value + (below[bucket] ?? 0));
    return [...below, null];
  });
  // Every bar rises from zero, so the tallest is drawn first.
  return [edges, ...stacked.reverse()];
}

export function createPlot(
  parent: HTMLElement,
  { series, kind, onPoint, onSelect }: PlotSetup,
): uPlot {
  const bucketAt = (plot: uPlot, left: number): number => {
    const time = plot.posToVal(left, "x");
    const edges = Array.from(plot.data[0]).slice(0, -1);
    return Math.max(
      0,
      edges.findLastIndex((edge) => edge <= time),
    );
  };
  const look = ({ color }: PlotSeries): uPlot.Series =>
    kind === "bars"
      ? {
          fill: color,
          width: 0,
          points: { show: false },
          paths: uPlot.paths.bars?.({ align: 1, size: [0.8] }),
        }
      : { stroke: color, width: 1.5, points: { show: true, size: 3, width: 0, fill: color } };
  let daily = false;
  const plot = new uPlot(
    {
      width: parent.clientWidth,
      height: HEIGHT,
      ms: 1,
      tzDate: (time) => (daily ? uPlot.tzDate(new Date(time), "Etc/UTC") : new Date(time)),
      padding: [8, 16, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 4 } },
      scales: { y: { range: (_plot, _min, max) => [0, Math.max(max * 1.05, 4)] } },
      axes: [
        { ...AXIS, grid: { show: false }, size: 26, space: 72, values: timeLabels },
        {
          ...AXIS,
          grid: { stroke: "#8891a52b", width: 1 },
          size: kind === "bars" ? 38 : 56,
          incrs: WHOLE_STEPS,
          values: (_plot, ticks) =>
            ticks.map((tick) => (kind === "bars" ? COMPACT.format(tick) : formatDuration(tick))),
        },
      ],
      series: [{}, ...series.map(look).reverse()],
      hooks: {
        setData: [
          (self) => {
            daily = isDaily(self);
          },
        ],
        setCursor: [
          (self) =>
            onPoint(
              (self.cursor.left ?? -1) < 0 ? null : bucketAt(self, self.cursor.left as number),
            ),
        ],
        setSelect: [
          (self) => {
            const { left, width } = self.select;
            if (width > 0) onSelect(bucketAt(self, left), bucketAt(self, left + width));
          },
        ],
      },
    },
    [[], ...series.map(() => [])],
    parent,
  );
  // uPlot swallows the click that ends a drag.
  plot.over.addEventListener("click", ({ offsetX }) =>
    onSelect(bucketAt(plot, offsetX), bucketAt(plot, offsetX)),
  );
  return plot;
}

export function fitToParent(plot: uPlot, parent: HTMLElement): ResizeObserver {
  const observer = new ResizeObserver(() =>
    plot.setSize({ width: parent.clientWidth, height: HEIGHT }),
  );
  observer.observe(parent);
  return observer;
}
