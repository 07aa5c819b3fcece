import { type ReactNode, useState } from "react";
import type { RetryRule } from "../../model/rules";
import { type Binding, binder } from "../lib/draft";
import { formatDuration, plural, splitList } from "../lib/format";
import { DurationField, NumberField, SelectField, TextField } from "../ui/fields";
import { retrySchedule } from "./drafts";

function Schedule({ rule }: { rule: RetryRule }): ReactNode {
  const schedule = retrySchedule(rule);
  const last = schedule.at(-1);
  if (!last) return <p className="muted">The first failure is final.</p>;
  return (
    <>
      <p>
        <b>{`${plural(schedule.length, "retry", "retries")} over ${formatDuration(last.elapsed)}.`}</b>{" "}
        <span className="muted">
          Times are since the first failure. Jitter adds up to 10%, and a longer Retry-After wins.
        </span>
      </p>
      <ol className="schedule" aria-label="Retry schedule">
        {schedule.map(({ wait, elapsed }) => (
          <li key={elapsed} title={`After a wait of ${formatDuration(wait)}`}>
            {formatDuration(elapsed)}
          </li>
        ))}
      </ol>
    </>
  );
}

export function RetryForm(binding: Binding<RetryRule>): ReactNode {
  const { value: rule } = binding;
  const bind = binder(binding);
  const [codes, setCodes] = useState(rule.response_status_codes?.join(", ") ?? "");
  const changeCodes = (text: string): void => {
    setCodes(text);
    bind("response_status_codes").onChange(text.trim() ? splitList(text) : undefined);
  };
  return (
    <>
      <div className="pair">
        <SelectField
          label="Strategy"
          options={[
            ["exponential", "Exponential: each wait doubles"],
            ["linear", "Linear: the same wait"],
          ]}
          {...bind("strategy")}
          value={rule.strategy ?? "linear"}
        />
        <DurationField label="First wait" {...bind("interval")} value={rule.interval || 1000} />
        <NumberField label="Retries" min={0} max={100} {...bind("count")} />
        <TextField
          label="On these statuses"
          placeholder="Any failure"
          hint="Such as 429, 500-599, !501"
          value={codes}
          onChange={changeCodes}
        />
      </div>
      <Schedule rule={rule} />
    </>
  );
}
