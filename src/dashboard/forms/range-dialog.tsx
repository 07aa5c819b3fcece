import type { ReactNode } from "react";
import { DURATION_UNITS } from "../lib/format";
import { Field } from "./field";
import { FormDialog } from "./form";

type Range = { from: string; to: string };

interface Props extends Partial<Range> {
  onChange: (range: Range) => void;
  onClose: () => void;
}

const timeOr = (time: string | undefined, otherwise: number): string =>
  new Date(Date.parse(time ?? "") || otherwise).toISOString();

async function checked(range: Range): Promise<Range> {
  if (range.from >= range.to) throw new Error("From must be before To.");
  return range;
}

export default function RangeDialog({ from, to, onChange, onClose }: Props): ReactNode {
  return (
    <FormDialog
      disposable
      title="Time range"
      submit="Apply"
      initial={{ from: timeOr(from, Date.now() - DURATION_UNITS.h), to: timeOr(to, Date.now()) }}
      run={checked}
      onDone={onChange}
      onClose={onClose}
    >
      <Field name="from" label="From" kind="time" required />
      <Field name="to" label="To" kind="time" required hint="In your local time." />
    </FormDialog>
  );
}
