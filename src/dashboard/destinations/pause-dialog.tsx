import type { ReactNode } from "react";
import type { Destination } from "../../model/schemas/destinations";
import { call } from "../api/client";
import { Field } from "../forms/field";
import { FormDialog } from "../forms/form";

export default function PauseDialog(props: {
  destination: Destination;
  onClose: () => void;
}): ReactNode {
  const { id, name } = props.destination;
  return (
    <FormDialog
      disposable
      title={`Pause ${name}`}
      submit="Pause"
      done={`Paused ${name}`}
      initial={{ until: null }}
      run={(values) => call("PUT", `/destinations/${id}/pause`, values)}
      onClose={props.onClose}
    >
      <p>The events of all its connections are held, and keep their retries.</p>
      <Field
        name="until"
        label="Until"
        kind="time"
        hint="In your local time. Leave it empty to unpause by hand."
      />
    </FormDialog>
  );
}
