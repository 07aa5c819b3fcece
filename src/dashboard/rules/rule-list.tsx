import { ArrowDown, ArrowUp, type LucideIcon, Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import type { UseFieldArrayReturn } from "react-hook-form";
import { useFormContext, useWatch } from "react-hook-form";
import type { Source } from "../../model/schemas/sources";
import { useReadOnly } from "../forms/field";
import { sentence } from "../lib/format";
import { Code } from "../ui/code";
import { Card, Notice } from "../ui/layout";
import { type Draft, hiddenKeys, newDraft } from "./drafts";
import { RULE_FORMS, type RuleFormProps } from "./rule-forms";
import { isStep, kindOf, RULE_TYPES, type RuleType, stageOf } from "./rule-kinds";
import type { Sample } from "./sample";

export type WithRules = { rules: Draft[] };

function RuleBody(props: RuleFormProps): ReactNode {
  const { draft } = props;
  if (!kindOf(draft.type)) {
    return (
      <>
        <Notice>This page cannot edit this rule. Saving keeps it as it is.</Notice>
        <Code label="Rule" value={draft} />
      </>
    );
  }
  const RuleForm = RULE_FORMS[draft.type as RuleType];
  const hidden = hiddenKeys(draft);
  return (
    <>
      <RuleForm {...props} />
      {hidden.length > 0 && (
        <Notice>
          It also has {hidden.join(", ")}, which this page cannot show. Saving keeps it.
        </Notice>
      )}
    </>
  );
}

function IconButton(props: { name: string; icon: LucideIcon; onClick: () => void }): ReactNode {
  const { name, icon: Icon, onClick } = props;
  return (
    <button type="button" className="icon" aria-label={name} title={name} onClick={onClick}>
      <Icon />
    </button>
  );
}

interface Props {
  list: UseFieldArrayReturn<WithRules, "rules">;
  source: Source | undefined;
  sample: Sample;
}

/** A connection's rules, in the order in which they act. */
export function RuleList({ list, source, sample }: Props): ReactNode {
  const readOnly = useReadOnly();
  // The watched copy lags a render behind a move, so it only says when to read the values.
  useWatch({ name: "rules" });
  const drafts = useFormContext<WithRules>().getValues("rules");
  const addable = RULE_TYPES.filter(
    (type) => isStep(type) || !drafts.some((each) => each.type === type),
  );
  const add = (type: RuleType): void => {
    const place = drafts.filter((each) => stageOf(each.type) <= stageOf(type)).length;
    list.insert(place, newDraft(type, source), { shouldFocus: false });
  };
  const card = ({ id }: { id: string }, index: number): ReactNode => {
    const draft = drafts[index];
    if (!draft) return null;
    const { title = sentence(draft.type), lead } = kindOf(draft.type) ?? {};
    const move = (to: number, way: string, icon: LucideIcon): ReactNode =>
      isStep(draft.type) &&
      isStep(drafts[to]?.type ?? "") && (
        <IconButton
          name={`Move ${title} ${way}`}
          icon={icon}
          onClick={() => list.swap(index, to)}
        />
      );
    const controls = !readOnly && (
      <>
        {move(index - 1, "up", ArrowUp)}
        {move(index + 1, "down", ArrowDown)}
        <IconButton name={`Remove ${title}`} icon={X} onClick={() => list.remove(index)} />
      </>
    );
    const steps = drafts.slice(0, index + 1).filter(({ type }) => isStep(type));
    return (
      <Card key={id} title={title} lead={lead} actions={controls}>
        <RuleBody name={`rules.${index}`} draft={draft} steps={steps} sample={sample} />
      </Card>
    );
  };
  return (
    <>
      <div>
        <h2>Rules</h2>
        <small>{drafts.length ? "They act from top to bottom." : "It has none."}</small>
      </div>
      {!readOnly && (
        <div className="row">
          {addable.map((type) => (
            <button
              key={type}
              type="button"
              className="small"
              aria-label={`Add ${kindOf(type)?.title}`}
              onClick={() => add(type)}
            >
              <Plus /> {kindOf(type)?.title}
            </button>
          ))}
        </div>
      )}
      {list.fields.map(card)}
    </>
  );
}
