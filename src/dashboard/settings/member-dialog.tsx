import type { ReactNode } from "react";
import type { Member } from "../../model/schemas/keys";
import { Field } from "../forms/field";
import { RecordDialog, type RecordDialogProps } from "../forms/settings-form";
import type { Tree } from "../lib/changes";
import { SCOPE_CHOICES } from "./scopes";

const valuesOf = (member: Member | undefined): Tree => ({
  email: member?.email ?? null,
  scopes: member?.scopes ?? ["control:read"],
});

export default function MemberDialog(props: RecordDialogProps<Member>): ReactNode {
  return (
    <RecordDialog
      {...props}
      kind="members"
      noun="member"
      valuesOf={valuesOf}
      inputOf={(all) => all}
    >
      {(member) => (
        <>
          {member ? <b>{member.email}</b> : <Field name="email" label="Email" required />}
          <Field name="scopes" label="Scopes" kind="checks" options={SCOPE_CHOICES} required />
        </>
      )}
    </RecordDialog>
  );
}
