import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import type { Connection } from "../../model/connections";
import type { Source } from "../../model/sources";
import { save, useCatalog } from "../api/catalog";
import { useAction } from "../api/queries";
import { useCan } from "../api/session";
import { eventsHref } from "../history/filters";
import { useDraft } from "../lib/draft";
import { useUrlState } from "../lib/url-state";
import { DeleteButton, PauseButton, PowerButton } from "../resources/controls";
import { draftRule, startingRules, withProviderKey } from "../rules/drafts";
import { RuleList } from "../rules/rule-list";
import { SampleCard, useSample } from "../rules/sample";
import { TextField } from "../ui/fields";
import { Card, Page, Problem } from "../ui/layout";
import { Ends } from "./ends";

const onlyId = (records: { id: string }[]): string =>
  (records.length === 1 && records[0]?.id) || "";

function ConnectionForm({ connection }: { connection?: Connection }): ReactNode {
  const catalog = useCatalog();
  const [, navigate] = useLocation();
  const [link] = useUrlState();
  const canWrite = useCan("control:write");
  const [draft, bind, setDraft] = useDraft(() => {
    const source_id = connection?.source_id ?? link.source ?? onlyId(catalog.sources);
    return {
      name: connection?.name ?? "",
      description: connection?.description ?? "",
      source_id,
      destination_id: connection?.destination_id ?? onlyId(catalog.destinations),
      rules: connection
        ? connection.rules.map(draftRule)
        : startingRules(catalog.source(source_id)),
    };
  });
  const sample = useSample(draft.source_id);
  const submit = async (): Promise<void> => {
    const problem = draft.rules.find((each) => each.problem)?.problem;
    if (problem) throw new Error(problem);
    const { name, description, rules, ...ends } = draft;
    await save("connections", connection?.id, {
      ...ends,
      name: name || undefined,
      description: description || null,
      rules: rules.map(({ rule }) => rule),
    });
  };
  const action = useAction(submit, {
    done: "Connection saved",
    inline: true,
    onDone: () => navigate(link.then === "overview" ? "/" : "/connections"),
  });
  const chooseSource = (source_id: string, source: Source | undefined): void =>
    setDraft({ ...draft, source_id, rules: withProviderKey(draft.rules, source) });

  const actions = connection && (
    <>
      <PowerButton kind="connections" record={connection} />
      <DeleteButton
        kind="connections"
        record={connection}
        onDone={() => navigate("/connections")}
      />
      <PauseButton connection={connection} />
      <Link className="button small" href={eventsHref({ connection_id: connection.id })}>
        Events
      </Link>
    </>
  );
  const route = connection && `${connection.source.name} → ${connection.destination.name}`;
  return (
    <Page
      title={connection?.name ?? "New connection"}
      parent={["Connections", "/connections"]}
      lead={route}
      actions={actions}
    >
      <div className="columns uneven">
        <form
          className="stack"
          onSubmit={(event) => {
            event.preventDefault();
            action.mutate();
          }}
        >
          <Card title="Route">
            {!connection && (
              <Ends
                sourceId={draft.source_id}
                destinationId={draft.destination_id}
                onSource={chooseSource}
                onDestination={bind("destination_id").onChange}
              />
            )}
            <div className="pair">
              <TextField
                label="Name"
                required={Boolean(connection)}
                placeholder="source-to-destination"
                {...bind("name")}
              />
              <TextField label="Description" {...bind("description")} />
            </div>
          </Card>
          <RuleList {...bind("rules")} source={catalog.source(draft.source_id)} sample={sample} />
          {canWrite && (
            <div className="save-bar">
              <Problem error={action.error} />
              <Link className="button" href="/connections">
                Cancel
              </Link>
              <button type="submit" className="primary" disabled={action.isPending}>
                Save connection
              </button>
            </div>
          )}
        </form>
        <SampleCard sample={sample} />
      </div>
    </Page>
  );
}

export function ConnectionPage({ id }: { id: string }): ReactNode {
  const connection = useCatalog().connections.find((each) => each.id === id);
  if (connection || id === "new") return <ConnectionForm connection={connection} />;
  return (
    <Page
      title="No such connection"
      lead={
        <Link href={eventsHref({ connection_id: id })}>If it was deleted, its events are kept</Link>
      }
    />
  );
}
