import { type ReactNode, useRef } from "react";
import { useFieldArray, useFormContext, useWatch } from "react-hook-form";
import { Link, useLocation } from "wouter";
import type { Connection } from "../../model/schemas/connections";
import type { Source } from "../../model/schemas/sources";
import { ALERTS_SOURCE_ID } from "../../model/syntax/ids";
import { useCatalog } from "../api/catalog";
import DestinationDialog from "../destinations/destination-dialog";
import { Field } from "../forms/field";
import { SettingsForm } from "../forms/settings-form";
import { same, type Tree } from "../lib/changes";
import { useUrlState } from "../lib/url-state";
import { type Draft, draftOf, newDraft, ruleOf, suggestedDedup } from "../rules/drafts";
import { inRunOrder } from "../rules/rule-kinds";
import { RuleList, type WithRules } from "../rules/rule-list";
import { SampleCard, useSample } from "../rules/sample";
import { isBuiltIn } from "../sources/source-badge";
import SourceDialog from "../sources/source-dialog";
import { Opener } from "../ui/dialog";
import { optionsOf } from "../ui/inputs";
import { Card } from "../ui/layout";

type Values = {
  name: string | null;
  description: string | null;
  source_id: string | null;
  destination_id: string | null;
  rules: Draft[];
};

const inputOf = (values: Values): Tree => ({ ...values, rules: values.rules.map(ruleOf) });

const onlyId = (records: { id: string }[]): string | null =>
  (records.length === 1 && records[0]?.id) || null;

/** The two ends of a new connection, chosen or made on the spot. */
function Ends({ onSource }: { onSource: (source: Source | undefined) => void }): ReactNode {
  const catalog = useCatalog();
  const { setValue } = useFormContext();
  const choose = (name: string, id: string): void => setValue(name, id, { shouldValidate: true });
  const sources = [
    ...catalog.sources.filter((source) => !isBuiltIn(source)),
    { id: ALERTS_SOURCE_ID, name: "This gateway's alerts" },
  ];
  const takeSource = (source: Source): void => {
    choose("source_id", source.id);
    onSource(source);
  };
  return (
    <div className="pair">
      <div className="with-button">
        <Field
          name="source_id"
          label="Source"
          kind="select"
          options={[["", "Choose…"], ...optionsOf(sources)]}
          onPick={(id) => onSource(catalog.source(id))}
          required
        />
        <Opener label="New" name="New source">
          {(close) => <SourceDialog onClose={close} onSaved={takeSource} />}
        </Opener>
      </div>
      <div className="with-button">
        <Field
          name="destination_id"
          label="Destination"
          kind="select"
          options={[["", "Choose…"], ...optionsOf(catalog.destinations)]}
          required
        />
        <Opener label="New" name="New destination">
          {(close) => (
            <DestinationDialog onClose={close} onSaved={({ id }) => choose("destination_id", id)} />
          )}
        </Opener>
      </div>
    </div>
  );
}

function ConnectionFields({ isNew }: { isNew: boolean }): ReactNode {
  const sourceId: string | undefined = useWatch({ name: "source_id" }) ?? undefined;
  const source = useCatalog().source(sourceId ?? "");
  const sample = useSample(sourceId);
  const { getValues } = useFormContext<WithRules>();
  const list = useFieldArray<WithRules, "rules">({ name: "rules" });
  const suggested = useRef(suggestedDedup(source));
  /** A new source changes the deduplication rule only while it is still our own suggestion. */
  const suggestFor = (next: Source | undefined): void => {
    const current = getValues("rules").find(({ type }) => type === "deduplicate");
    if (current && !same(current, suggested.current)) return;
    suggested.current = suggestedDedup(next);
    if (current) list.remove(0);
    if (suggested.current) list.prepend(suggested.current, { shouldFocus: false });
  };
  return (
    <div className="columns uneven">
      <div className="stack">
        <Card title="Route">
          {isNew && <Ends onSource={suggestFor} />}
          <div className="pair">
            <Field name="name" label="Name" placeholder="source-to-destination" required={!isNew} />
            <Field name="description" label="Description" />
          </div>
        </Card>
        <RuleList list={list} source={source} sample={sample} />
      </div>
      <SampleCard sample={sample} />
    </div>
  );
}

/** Without an id, it makes a new connection. */
export function ConnectionForm({ id }: { id?: string }): ReactNode {
  const catalog = useCatalog();
  const [, navigate] = useLocation();
  const [link] = useUrlState();
  const valuesOf = (connection: Connection | undefined): Values => {
    if (connection) {
      const { name, description, source_id, destination_id, rules } = connection;
      return {
        name,
        description,
        source_id,
        destination_id,
        rules: inRunOrder(rules).map(draftOf),
      };
    }
    const source_id = link.source ?? onlyId(catalog.sources);
    const dedup = suggestedDedup(catalog.source(source_id ?? ""));
    const rules = [...(dedup ? [dedup] : []), newDraft("retry", undefined)];
    const destination_id = onlyId(catalog.destinations);
    return { name: null, description: null, source_id, destination_id, rules };
  };
  return (
    <SettingsForm
      path={id ? `/connections/${id}` : "/connections"}
      isNew={!id}
      noun="connection"
      valuesOf={valuesOf}
      inputOf={inputOf}
      secondary={
        <Link className="button" href="/connections">
          Cancel
        </Link>
      }
      onSaved={() => navigate(link.then === "overview" ? "/" : "/connections")}
    >
      {() => <ConnectionFields isNew={!id} />}
    </SettingsForm>
  );
}
