import type { ReactNode } from "react";
import type { Connection } from "../../model/schemas/connections";
import type { Transformation } from "../../model/schemas/transformations";
import { useCatalog } from "../api/catalog";
import { ChangesLink } from "../audit/changes-link";
import { TransformationDialog } from "../forms/lazy";
import { DeleteButton, FormButton, usesTransformation } from "../resources/controls";
import { Time } from "../ui/badges";
import { Empty, Page } from "../ui/layout";
import { Table } from "../ui/table";

export function TransformationsPage(): ReactNode {
  const { transformations, connections } = useCatalog();
  const usersOf = ({ id }: Transformation): Connection[] =>
    connections.filter((connection) => usesTransformation(connection, id));
  const actions = (transformation: Transformation): ReactNode => (
    <>
      <ChangesLink record={transformation} />
      <DeleteButton kind="transformations" record={transformation} />
      <FormButton of={transformation}>
        {(close) => (
          <TransformationDialog
            id={transformation.id}
            sourceId={usersOf(transformation)[0]?.source_id}
            onClose={close}
          />
        )}
      </FormButton>
    </>
  );
  return (
    <Page
      title="Transformations"
      lead="JavaScript that reshapes a request before it is sent."
      actions={
        <FormButton of="transformation">
          {(close) => <TransformationDialog onClose={close} />}
        </FormButton>
      }
    >
      <div className="card">
        {transformations.length === 0 ? (
          <Empty title="No transformations">
            Without one, a destination gets the body byte for byte.
          </Empty>
        ) : (
          <Table
            label="Transformations"
            rows={transformations}
            columns={[
              { title: "Name", cell: ({ name }) => <b className="clip">{name}</b> },
              {
                title: "Used by",
                kind: "main",
                cell: (each) => (
                  <span className="clip">
                    {usersOf(each)
                      .map(({ name }) => name)
                      .join(", ") || "No connection"}
                  </span>
                ),
              },
              { title: "Changed", cell: ({ updated_at }) => <Time at={updated_at} /> },
              { title: "Actions", kind: "actions", cell: actions },
            ]}
          />
        )}
      </div>
    </Page>
  );
}
