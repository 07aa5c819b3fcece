import type { ReactNode } from "react";
import type { Source } from "../../model/schemas/sources";
import { providerOf } from "../api/catalog";
import { call } from "../api/client";
import { Field } from "../forms/field";
import { FormDialog } from "../forms/form";
import { DURATION_UNITS } from "../lib/format";
import { OldSecretNote } from "./source-badge";

export default function RotateDialog(props: { source: Source; onClose: () => void }): ReactNode {
  const { source, onClose } = props;
  return (
    <FormDialog
      title={`Rotate the secret of ${source.name}`}
      submit="Rotate"
      done="Secret rotated"
      initial={{ secret: null, overlap: DURATION_UNITS.d }}
      run={(values) => call("POST", `/sources/${source.id}/rotate_secret`, values)}
      onClose={onClose}
    >
      <Field
        name="secret"
        label="New secret"
        kind="secret"
        multiline={providerOf(source.type)?.scheme.kind === "public-key"}
        required
      />
      <Field name="overlap" label="Accept the old one for" kind="duration" required />
      <OldSecretNote source={source} />
    </FormDialog>
  );
}
