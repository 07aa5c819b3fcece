import { KeyRound } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Source } from "../../model/sources";
import { useCatalog } from "../api/catalog";
import { call } from "../api/client";
import { useAction } from "../api/queries";
import { Allowed } from "../api/session";
import { requestsHref } from "../history/filters";
import { useDraft } from "../lib/draft";
import { DURATION_UNITS } from "../lib/format";
import { DeleteButton, FormButton, PowerButton } from "../resources/controls";
import { Badge } from "../ui/badges";
import { Copyable } from "../ui/copy";
import { FormDialog, Opener } from "../ui/dialog";
import { DurationField, TextField } from "../ui/fields";
import { Empty, Page } from "../ui/layout";
import { Table } from "../ui/table";
import { lacksSecret, sourceKind } from "./source-auth";
import { SourceDialog } from "./source-dialog";

export function SourceBadge({ source }: { source: Source }): ReactNode {
  if (source.disabled_at) return <Badge>Disabled</Badge>;
  if (lacksSecret(source)) return <Badge tone="warn">Needs its secret</Badge>;
  return source.config.auth_type ? (
    <Badge tone="good">Verifies</Badge>
  ) : (
    source.url && <Badge>No verification</Badge>
  );
}

function RotateDialog({ source, onClose }: { source: Source; onClose: () => void }): ReactNode {
  const [draft, bind] = useDraft({ secret: "", overlap: DURATION_UNITS.d as number });
  const action = useAction(() => call("POST", `/sources/${source.id}/rotate_secret`, draft), {
    done: "Secret rotated",
    onDone: onClose,
    inline: true,
  });
  return (
    <FormDialog
      title={`Rotate the secret of ${source.name}`}
      submit="Rotate"
      action={action}
      onClose={onClose}
    >
      <TextField
        label="New secret"
        type="password"
        autoComplete="new-password"
        required
        {...bind("secret")}
      />
      <DurationField label="Accept the old one for" {...bind("overlap")} />
    </FormDialog>
  );
}

function actions(source: Source): ReactNode {
  if (!source.url) return null;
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
      <PowerButton kind="sources" record={source} />
      <DeleteButton kind="sources" record={source} />
      <FormButton of={source}>
        {(close) => <SourceDialog source={source} onClose={close} />}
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
