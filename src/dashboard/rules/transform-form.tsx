import type { ReactNode } from "react";
import type { Rule, TransformRule } from "../../model/rules";
import { useCatalog } from "../api/catalog";
import { Allowed } from "../api/session";
import { type Binding, binder } from "../lib/draft";
import { RunResult, runTransformations } from "../transformations/run";
import { TransformationDialog } from "../transformations/transformation-dialog";
import { Opener } from "../ui/dialog";
import { type Option, SelectField } from "../ui/fields";
import { type Sample, Trial } from "./sample";

export function TransformForm({
  sample,
  earlier,
  ...binding
}: Binding<TransformRule> & { sample: Sample; earlier: Rule[] }): ReactNode {
  const { transformations } = useCatalog();
  const id = binder(binding)("transformation_id");
  const chosen = transformations.find((each) => each.id === id.value);
  const chain = [...earlier, binding.value];
  return (
    <>
      <div className="with-button">
        <SelectField
          label="Transformation"
          required
          options={[
            ["", "Choose…"],
            ...transformations.map((each): Option => [each.id, each.name]),
          ]}
          {...id}
        />
        <Allowed scope="control:write">
          {chosen && (
            <Opener label="Edit" name={`Edit ${chosen.name}`}>
              {(close) => (
                <TransformationDialog transformation={chosen} sample={sample} onClose={close} />
              )}
            </Opener>
          )}
          <Opener label="New" name="New transformation">
            {(close) => (
              <TransformationDialog
                sample={sample}
                onClose={close}
                onSaved={(saved) => id.onChange(saved.id)}
              />
            )}
          </Opener>
        </Allowed>
      </div>
      {chosen && (
        <Trial
          sample={sample}
          subject={[chain, chosen.updated_at]}
          run={(input) => runTransformations(chain, input)}
        >
          {(run) => <RunResult run={run} />}
        </Trial>
      )}
    </>
  );
}
