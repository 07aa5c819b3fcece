import { KeyRound } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Source } from "../../model/schemas/sources";
import { useCatalog } from "../api/catalog";
import { Allowed } from "../api/session";
import { ChangesLink } from "../audit/changes-link";
import { RotateDialog, SourceDialog } from "../forms/lazy";
import { requestsHref } from "../history/filters";
import { DeleteButton, FormButton, PowerButton } from "../resources/controls";
import { Copyable } from "../ui/copy";
import { Opener } from "../ui/dialog";
import { Empty, Page } from "../ui/layout";
import { Table } from "../ui/table";
import { isBuiltIn, lacksSecret, SourceBadge, sourceKind } from "./source-badge";

function actions(source: Source): ReactNode {
  if (isBuiltIn(source)) return null;
  return (
    <>
      {source.config.auth_type && !lacksSecret(source) && (
        <Allowed scope="control:write">
          <Opener
            className="icon"
            name={`Rotate the secret of ${source.name}`}
            label={<KeyRound />}
          >
            {(close) => <RotateDialog source={source} onClose={close} />}
          </Opener>
        </Allowed>
      )}
      <ChangesLink record={source} />
      <PowerButton kind="sources" record={source} />
      <DeleteButton kind="sources" record={source} />
      <FormButton of={source}>
        {(close) => <SourceDialog id={source.id} onClose={close} />}
      </FormButton>
    </>
  );
}

export function SourcesPage(): ReactNode {
  const { sources } = useCatalog();
  const name = (source: Source): ReactNode => (
    <Link className="record clip" href={requestsHref({ source_id: source.id })}>
      {source.name}
    </Link>
  );
  return (
    <Page
      title="Sources"
      lead="The URLs that senders post to."
      actions={<FormButton of="source">{(close) => <SourceDialog onClose={close} />}</FormButton>}
    >
      <div className="card">
        {sources.length === 0 ? (
          <Empty title="No sources">Create one for each sender.</Empty>
        ) : (
          <Table
            label="Sources"
            rows={sources}
            columns={[
              { title: "Name", cell: name },
              { title: "Status", cell: (source) => <SourceBadge source={source} /> },
              { title: "Provider", kind: "wide", cell: sourceKind },
              {
                title: "URL",
                kind: "main",
                cell: ({ url, name }) => url && <Copyable name={`the URL of ${name}`} text={url} />,
              },
              { title: "Actions", kind: "actions", cell: actions },
            ]}
          />
        )}
      </div>
    </Page>
  );
}
