import type { ReactNode } from "react";
import { useWatch } from "react-hook-form";
import type { CreatedApiKey } from "../../model/schemas/keys";
import { useCatalog } from "../api/catalog";
import { call } from "../api/client";
import { Field } from "../forms/field";
import { FormDialog } from "../forms/form";
import type { Tree } from "../lib/changes";
import { Copyable } from "../ui/copy";
import { Dialog, showDialog } from "../ui/dialog";
import { optionsOf } from "../ui/inputs";
import { SCOPE_CHOICES } from "./scopes";

function showKey({ name, api_key }: CreatedApiKey): void {
  showDialog((close) => (
    <Dialog title="Copy the key now" onClose={close}>
      <div className="dialog-body stack">
        <p>The key {name} is stored hashed, and cannot be shown again.</p>
        <Copyable boxed name="the key" text={api_key} />
      </div>
    </Dialog>
  ));
}

/** Only these scopes hand over a destination's events, and so can be limited. */
const receivesEvents = (scopes: unknown): boolean => /\b(tunnel|pull):/.test(`${scopes}`);

function DestinationLimit(): ReactNode {
  const { destinations } = useCatalog();
  return (
    receivesEvents(useWatch({ name: "scopes" })) && (
      <Field
        name="destination_ids"
        label="Only these destinations"
        kind="checks"
        options={optionsOf(destinations)}
        hint="With none ticked, it may receive the events of any."
      />
    )
  );
}

export default function KeyDialog({ onClose }: { onClose: () => void }): ReactNode {
  const create = async (values: Tree): Promise<void> => {
    const destination_ids = receivesEvents(values.scopes) ? values.destination_ids : null;
    const { data } = await call<{ data: CreatedApiKey }>("POST", "/project-api-keys", {
      ...values,
      destination_ids,
    });
    onClose();
    showKey(data);
  };
  return (
    <FormDialog
      title="New API key"
      submit="Create key"
      initial={{ name: null, scopes: ["control:read"] }}
      run={create}
      onClose={onClose}
    >
      <Field name="name" label="Name" required />
      <Field name="scopes" label="Scopes" kind="checks" options={SCOPE_CHOICES} required />
      <DestinationLimit />
      <Field
        name="expires_at"
        label="Expiry"
        kind="time"
        hint="In your local time. Leave it empty for none."
      />
    </FormDialog>
  );
}
