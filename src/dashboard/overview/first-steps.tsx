import { Check } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import type { Page } from "../../model/schemas/common";
import type { AttemptRecord } from "../../model/schemas/history";
import type { Source } from "../../model/schemas/sources";
import type { TestSendResult } from "../../model/schemas/test-send";
import { ActionButton } from "../api/actions";
import { useCatalog } from "../api/catalog";
import { call, withQuery } from "../api/client";
import { useApi } from "../api/queries";
import { Allowed } from "../api/session";
import { DestinationDialog, SourceDialog } from "../forms/lazy";
import { traceHref } from "../history/filters";
import { Outcome } from "../ui/badges";
import { Copyable } from "../ui/copy";
import { Opener } from "../ui/dialog";
import { Card, Notice } from "../ui/layout";

async function sendTest(source: Source): Promise<void> {
  const headers = '{"content-type":"application/json"}';
  const path = withQuery(`/sources/${source.id}/test_send`, { headers });
  const webhook = { id: `test_${Date.now()}`, type: "fasthook.test" };
  const { status, body } = await call<TestSendResult>("POST", path, webhook);
  if (status >= 300) throw new Error(`The source answered ${status}: ${body}`);
}

function TestWebhook({ source, url }: { source: Source; url: string }): ReactNode {
  const attempts = withQuery("/attempts", { source_id: source.id, limit: 1 });
  const latest = useApi<Page<AttemptRecord>>(attempts, { every: 1500 }).data?.models[0];
  return (
    <>
      <Copyable boxed name="source URL" text={url} />
      {latest?.status === "FAILED" && (
        <Notice tone="bad">
          The webhook arrived, but your destination did not take it: <Outcome of={latest} />.{" "}
          <Link href={traceHref(latest.request_id, latest.event_id)}>See why</Link>
        </Notice>
      )}
      <div className="row">
        <ActionButton
          name="Send a test webhook"
          className="primary"
          done="The source took it. Waiting for your destination…"
          run={() => sendTest(source)}
        />
        <Link className="button" href="/requests">
          See what has arrived
        </Link>
      </div>
    </>
  );
}

/** Leads from an empty instance to its first delivered webhook. */
export function FirstSteps(): ReactNode {
  const { sources, destinations, connections } = useCatalog();
  const [guiding, setGuiding] = useState(false);
  const { data } = useApi<Page<AttemptRecord>>("/attempts?status=SUCCESSFUL&limit=1", {
    every: guiding && 1500,
  });
  const delivered = data?.models[0];
  // Once shown it stays, so that the last step is seen to succeed.
  if (!guiding && data && (!delivered || connections.length === 0)) setGuiding(true);
  if (!guiding) return null;

  const source = connections.find((connection) => connection.source.url)?.source;
  const steps: [title: string, text: string, done: boolean, action: ReactNode][] = [
    [
      "Create a source",
      "A URL for Stripe, GitHub or your own code to send webhooks to.",
      sources.length > 0,
      <Opener key="source" className="primary" label="Create source">
        {(close) => <SourceDialog onClose={close} />}
      </Opener>,
    ],
    [
      "Create a destination",
      "Your service. If you have none yet, the mock API stands in for one.",
      destinations.length > 0,
      <Opener key="destination" className="primary" label="Create destination">
        {(close) => <DestinationDialog onClose={close} />}
      </Opener>,
    ],
    [
      "Connect them",
      "A connection holds the rules: retries, deduplication, filters and more.",
      connections.length > 0,
      <Link key="connection" className="button primary" href="/connections/new?then=overview">
        Create connection
      </Link>,
    ],
    [
      "Send a webhook",
      "Give the source's URL to the sender, or try it from here.",
      Boolean(delivered && source),
      source?.url && <TestWebhook key="test" source={source} url={source.url} />,
    ],
  ];
  const current = steps.findIndex(([, , done]) => !done);
  if (current < 0 && delivered) {
    return (
      <Card
        title="Your first webhook was delivered"
        lead="Its trace shows what arrived, what was sent and what your destination answered."
        actions={
          <Link
            className="button primary"
            href={traceHref(delivered.request_id, delivered.event_id)}
          >
            See its trace
          </Link>
        }
      />
    );
  }
  return (
    <Card title="Deliver your first webhook" lead="Four steps, and nothing to install.">
      <ol className="guide">
        {steps.map(([title, text, done, action], index) => (
          <li
            key={title}
            className={done ? "good" : undefined}
            aria-current={index === current ? "step" : undefined}
          >
            <span className="step-mark">{done ? <Check aria-label="Done" /> : index + 1}</span>
            <div>
              <b>{title}</b>
              <p className="muted">{text}</p>
              {index === current && <Allowed scope="control:write">{action}</Allowed>}
            </div>
          </li>
        ))}
      </ol>
    </Card>
  );
}
