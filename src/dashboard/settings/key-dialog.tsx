import type { ReactNode } from "react";
import type { CreatedApiKey } from "../../model/keys";
import { call } from "../api/client";
import { Field } from "../forms/field";
import { FormDialog } from "../forms/form";
import type { Tree } from "../lib/changes";
import { Copyable } from "../ui/copy";
import { Dialog, showDialog } from "../ui/dialog";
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

export default function KeyDialog({ onClose }: { onClose: () => void }): ReactNode {
  const create = async (values: Tree): Promise<void> => {
    const { data } = await call<{ data: CreatedApiKey }>("POST", "/project-api-keys", values);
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
    </FormDialog>
  );
}
