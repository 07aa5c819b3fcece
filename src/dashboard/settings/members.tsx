import type { ReactNode } from "react";
import type { Member } from "../../model/schemas/keys";
import { client } from "../api/client";
import { useRead } from "../api/queries";
import { MemberDialog } from "../forms/lazy";
import { FormButton } from "../resources/controls";
import { Time } from "../ui/badges";
import { Confirm } from "../ui/confirm";
import { Opener } from "../ui/dialog";
import { Card, Empty, Loaded } from "../ui/layout";
import { type Column, Table } from "../ui/table";

type Row = Member & { id: string };

function actions({ email }: Row): ReactNode {
  return (
    <>
      <Opener className="small" label="Remove" name={`Remove ${email}`}>
        {(close) => (
          <Confirm
            title={`Remove ${email}?`}
            submit="Remove"
            done="Member removed"
            run={() => client.DELETE("/members/{id}", { params: { id: email } })}
            onClose={close}
          >
            <p>They are refused from their next call.</p>
          </Confirm>
        )}
      </Opener>
      <FormButton of={{ id: email, name: email }}>
        {(close) => <MemberDialog id={email} onClose={close} />}
      </FormButton>
    </>
  );
}

const COLUMNS: Column<Row>[] = [
  { title: "Email", kind: "main", cell: ({ email }) => <b className="clip">{email}</b> },
  { title: "Scopes", kind: "wrap", cell: ({ scopes }) => scopes.join(", ") },
  { title: "Added", kind: "wide", cell: ({ created_at }) => <Time at={created_at} /> },
  { title: "Actions", kind: "actions", cell: actions },
];

export function Members(): ReactNode {
  const query = useRead(["members"], () => client.listAll("/members"));
  return (
    <Card
      title="Members"
      lead="People who sign in through Cloudflare Access, once the instance is set up for it."
      actions={<FormButton of="member">{(close) => <MemberDialog onClose={close} />}</FormButton>}
      flush
    >
      <Loaded query={query}>
        {(members) =>
          members.length ? (
            <Table
              label="Members"
              rows={members.map((member) => ({ ...member, id: member.email }))}
              columns={COLUMNS}
            />
          ) : (
            <Empty title="No members" />
          )
        }
      </Loaded>
    </Card>
  );
}
