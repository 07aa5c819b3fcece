import type { ReactNode } from "react";
import { useFormContext } from "react-hook-form";
import { useCatalog } from "../api/catalog";
import { Field, useReadOnly } from "../forms/field";
import TransformationDialog from "../transformations/transformation-dialog";
import { Opener } from "../ui/dialog";
import { optionsOf } from "../ui/inputs";
import type { Draft } from "./drafts";
import type { Sample } from "./sample";
import { StepsTrial } from "./trials";

interface Props {
  name: string;
  draft: Draft;
  steps: Draft[];
  sample: Sample;
}

export function TransformForm({ name, draft, steps, sample }: Props): ReactNode {
  const { transformations } = useCatalog();
  const { setValue } = useFormContext();
  const readOnly = useReadOnly();
  const field = `${name}.transformation_id`;
  const chosen = transformations.find(({ id }) => id === draft.transformation_id);
  const verb = readOnly ? "View" : "Edit";
  return (
    <>
      <div className="with-button">
        <Field
          name={field}
          label="Transformation"
          kind="select"
          options={[["", "Choose…"], ...optionsOf(transformations)]}
          required
        />
        {chosen && (
          <Opener label={verb} name={`${verb} ${chosen.name}`}>
            {(close) => <TransformationDialog id={chosen.id} sample={sample} onClose={close} />}
          </Opener>
        )}
        {!readOnly && (
          <Opener label="New" name="New transformation">
            {(close) => (
              <TransformationDialog
                sample={sample}
                onClose={close}
                onSaved={({ id }) => setValue(field, id, { shouldValidate: true })}
              />
            )}
          </Opener>
        )}
      </div>
      {chosen && <StepsTrial steps={steps} sample={sample} />}
    </>
  );
}
