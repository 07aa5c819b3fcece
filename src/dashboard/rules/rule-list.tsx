import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import type { Rule } from "../../model/rules";
import type { Source } from "../../model/sources";
import type { Binding } from "../lib/draft";
import { DurationField } from "../ui/fields";
import { Card } from "../ui/layout";
import { byRunOrder, draftRule, newRule, RULE_KINDS, RULE_TYPES, type RuleDraft } from "./drafts";
import { FilterForm } from "./filter-form";
import { DeduplicateForm, OrderForm } from "./key-forms";
import { RetryForm } from "./retry-form";
import type { Sample } from "./sample";
import { TransformForm } from "./transform-form";

interface FormProps {
  draft: RuleDraft;
  earlier: Rule[];
  sample: Sample;
  onChange: (rule: Rule, problem?: string) => void;
}

function RuleForm({ draft: { rule, problem }, earlier, sample, onChange }: FormProps): ReactNode {
  switch (rule.type) {
    case "deduplicate":
      return <DeduplicateForm value={rule} onChange={onChange} sample={sample} />;
    case "transform":
      return <TransformForm value={rule} onChange={onChange} earlier={earlier} sample={sample} />;
    case "filter":
      return (
        <FilterForm
          rule={rule}
          problem={problem}
          onChange={onChange}
          earlier={earlier}
          sample={sample}
        />
      );
    case "delay":
      return (
        <DurationField
          label="Delay from receipt"
          value={rule.delay}
          onChange={(delay) => onChange({ ...rule, delay })}
        />
      );
    case "order":
      return <OrderForm value={rule} onChange={onChange} sample={sample} />;
    case "retry":
      return <RetryForm value={rule} onChange={onChange} />;
  }
}

export function RuleList({
  value,
  onChange,
  source,
  sample,
}: Binding<RuleDraft[]> & { source?: Source; sample: Sample }): ReactNode {
  const drafts = value.toSorted((a, b) => byRunOrder(a.rule, b.rule));
  const addable = RULE_TYPES.filter(
    (type) => RULE_KINDS[type].repeats || !drafts.some(({ rule }) => rule.type === type),
  );
  return (
    <>
      <div className="row">
        <h2>Rules</h2>
        {addable.map((type) => (
          <button
            key={type}
            type="button"
            className="small"
            aria-label={`Add ${RULE_KINDS[type].title}`}
            onClick={() => onChange([...drafts, draftRule(newRule(type, source))])}
          >
            <Plus /> {RULE_KINDS[type].title}
          </button>
        ))}
      </div>
      {drafts.map((draft, index) => {
        const { title, lead } = RULE_KINDS[draft.rule.type];
        const remove = (
          <button
            type="button"
            className="icon"
            aria-label={`Remove ${title}`}
            title="Remove"
            onClick={() => onChange(drafts.toSpliced(index, 1))}
          >
            <X />
          </button>
        );
        return (
          <Card key={draft.key} title={title} lead={lead} actions={remove}>
            <RuleForm
              draft={draft}
              earlier={drafts.slice(0, index).map(({ rule }) => rule)}
              sample={sample}
              onChange={(rule, problem) =>
                onChange(drafts.with(index, { key: draft.key, rule, problem }))
              }
            />
          </Card>
        );
      })}
    </>
  );
}
