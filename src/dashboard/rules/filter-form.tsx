import type { ReactNode } from "react";
import { isJsonObject, parseJson, stringifyJson } from "../../model/json";
import type { FilterRule, Rule } from "../../model/rules";
import { call } from "../api/client";
import { runTransformations } from "../transformations/run";
import { Editor } from "../ui/code";
import { Notice } from "../ui/layout";
import { type Sample, Trial } from "./sample";

interface Props {
  rule: FilterRule;
  problem: string | undefined;
  onChange: (rule: FilterRule, problem?: string) => void;
  /** The connection's transformations, which run first. */
  earlier: Rule[];
  sample: Sample;
}

export function FilterForm({ rule, problem, onChange, earlier, sample }: Props): ReactNode {
  const { type, ...filter } = rule;
  const change = (text: string): void => {
    try {
      const parsed = parseJson(text);
      if (isJsonObject(parsed)) onChange({ ...parsed, type });
      else onChange(rule, "The filter must be a JSON object.");
    } catch (error) {
      onChange(rule, `The filter is not valid JSON: ${(error as Error).message}`);
    }
  };
  const run = async (envelope: unknown): Promise<{ matched: boolean }> =>
    call("POST", "/filters/test", {
      filter,
      input: (await runTransformations(earlier, envelope)).request,
    });
  return (
    <>
      <Editor label="Filter" language="json" value={stringifyJson(filter, 2)} onChange={change} />
      <small>
        Match on body, headers, query, path or method. Operators:{" "}
        <code>
          $eq $neq $gt $gte $lt $lte $in $nin $contains $starts_with $ends_with $regex $exists $and
          $or $not
        </code>
      </small>
      {problem ? (
        <Notice tone="bad">{problem}</Notice>
      ) : (
        <Trial sample={sample} subject={[filter, earlier]} run={run}>
          {({ matched }) => (
            <Notice tone={matched ? "good" : "warn"}>
              {matched
                ? "It matches, and would be delivered."
                : "It does not match, and would be ignored."}
            </Notice>
          )}
        </Trial>
      )}
    </>
  );
}
