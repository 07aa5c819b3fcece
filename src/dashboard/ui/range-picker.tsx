import { type ReactNode, useState } from "react";
import { useDraft } from "../lib/draft";
import { DURATION_UNITS, formatTime } from "../lib/format";
import { FormDialog } from "./dialog";
import { type Option, Select, TextField } from "./fields";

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

function localInput(time: string | undefined, otherwise: number): string {
  const date = new Date(Date.parse(pinTime(time) ?? "") || otherwise);
  return new Date(date.getTime() - date.getTimezoneOffset() * min).toISOString().slice(0, 19);
}

interface Props {
  range: Range;
  onChange: (range: Range) => void;
}

function CustomRange({ range, onChange, onClose }: Props & { onClose: () => void }): ReactNode {
  const [draft, bind] = useDraft({
    from: localInput(range.from, Date.now() - h),
    to: localInput(range.to, Date.now()),
  });
  const mutate = (): void => {
    onChange({ from: new Date(draft.from).toISOString(), to: new Date(draft.to).toISOString() });
    onClose();
  };
  return (
    <FormDialog
      title="Time range"
      submit="Apply"
      onClose={onClose}
      action={{ mutate, isPending: false, error: null }}
    >
      <TextField label="From" type="datetime-local" step={1} required {...bind("from")} />
      <TextField
        label="To"
        hint="In your local time."
        type="datetime-local"
        step={1}
        required
        min={draft.from}
        {...bind("to")}
      />
    </FormDialog>
  );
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
        <CustomRange range={range} onChange={onChange} onClose={() => setEditing(false)} />
      )}
    </>
  );
}
