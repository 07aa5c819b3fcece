import { type ReactNode, Suspense, useState } from "react";
import { RangeDialog } from "../forms/lazy";
import { DURATION_UNITS, formatTime } from "../lib/format";
import { type Option, Select } from "./inputs";

export type Range = { from?: string; to?: string };

const { min, h, d } = DURATION_UNITS;
const PRESETS = [
  ["now-5m", "Last 5 minutes", 5 * min],
  ["now-15m", "Last 15 minutes", 15 * min],
  ["now-1h", "Last hour", h],
  ["now-6h", "Last 6 hours", 6 * h],
  ["now-24h", "Last 24 hours", d],
  ["now-7d", "Last 7 days", 7 * d],
  ["now-30d", "Last 30 days", 30 * d],
] as const;

/** A preset as the moment it stands for now; any other time as it is. */
export function pinTime(time: string | undefined): string | undefined {
  const preset = PRESETS.find(([value]) => value === time);
  return preset ? new Date(Date.now() - preset[2]).toISOString() : time;
}

interface Props {
  range: Range;
  onChange: (range: Range) => void;
}

export function RangePicker({
  range,
  onChange,
  unbounded,
}: Props & { unbounded?: boolean }): ReactNode {
  const [editing, setEditing] = useState(false);
  const { from = "", to } = range;
  const options: Option[] = PRESETS.map(([value, label]) => [value, label]);
  if (unbounded) options.unshift(["", "All time"]);
  const isPreset = !to && options.some(([value]) => value === from);
  if (!isPreset)
    options.push([
      "shown",
      `${from ? formatTime(from) : "Start"} – ${to ? formatTime(to) : "now"}`,
    ]);
  return (
    <>
      <Select
        aria-label="Time range"
        options={[...options, ["custom", "Custom…"]]}
        value={isPreset ? from : "shown"}
        onChange={(value) =>
          value === "custom" ? setEditing(true) : onChange({ from: value, to: undefined })
        }
      />
      {editing && (
        <Suspense>
          <RangeDialog
            from={pinTime(range.from)}
            to={to}
            onChange={onChange}
            onClose={() => setEditing(false)}
          />
        </Suspense>
      )}
    </>
  );
}
