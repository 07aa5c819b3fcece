import type { ReactNode } from "react";
import type { AttemptRecord, ExecutionRecord } from "../../model/schemas/history";
import { formatDuration, sentence } from "../lib/format";
import { Outcome, Time } from "../ui/badges";
import { Code } from "../ui/code";
import { Notice } from "../ui/layout";

function Attempt({ attempt, open }: { attempt: AttemptRecord; open: boolean }): ReactNode {
  return (
    <details open={open}>
      <summary>
        <b>Attempt {attempt.attempt_number}</b>
        <Outcome of={attempt} />
        <span className="muted">
          {sentence(attempt.trigger)} · {formatDuration(attempt.response_latency)}
        </span>
        <Time at={attempt.created_at} />
      </summary>
      <div className="stack">
        <code className="request-line">
          <b>{attempt.http_method}</b> {attempt.requested_url}
        </code>
        {attempt.failure_message && <Notice tone="bad">{attempt.failure_message}</Notice>}
        {attempt.body && (
          <Code label={`Reply to attempt ${attempt.attempt_number}`} value={attempt.body} />
        )}
      </div>
    </details>
  );
}

export function Logs({ lines }: { lines: ExecutionRecord["logs"] }): ReactNode {
  return (
    lines.length > 0 && (
      <Code
        label="Console"
        value={lines.map(({ type, message }) => `${type}: ${message}`).join("\n")}
      />
    )
  );
}

function Execution({ execution, name }: { execution: ExecutionRecord; name: string }): ReactNode {
  return (
    <details open={execution.error !== null}>
      <summary>
        <b>Transformation</b>
        <span className="muted">{name}</span>
        <Time at={execution.created_at} />
      </summary>
      <div className="stack">
        {execution.error && <Notice tone="bad">{execution.error}</Notice>}
        <Logs lines={execution.logs} />
        {!execution.error && execution.logs.length === 0 && (
          <p className="muted">It ran. There is no log to show.</p>
        )}
      </div>
    </details>
  );
}

interface Props {
  executions: ExecutionRecord[];
  attempts: AttemptRecord[];
  nameOf: (id: string) => string;
}

/** What happened to one event, oldest first. */
export function Steps({ executions, attempts, nameOf }: Props): ReactNode {
  if (executions.length + attempts.length === 0) return null;
  return (
    <ol className="steps">
      {executions.map((execution) => (
        <li key={execution.id} className={execution.error ? "bad" : "info"}>
          <Execution execution={execution} name={nameOf(execution.transformation_id)} />
        </li>
      ))}
      {attempts.map((attempt) => (
        <li key={attempt.id} className={attempt.status === "FAILED" ? "bad" : "good"}>
          <Attempt attempt={attempt} open={attempt === attempts.at(-1)} />
        </li>
      ))}
    </ol>
  );
}
