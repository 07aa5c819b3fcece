import type { ReactNode } from "react";
import type { Connection } from "../../model/connections";
import type { Transformation } from "../../model/transformations";
import { useCatalog } from "../api/catalog";
import { DeleteButton, FormButton } from "../resources/controls";
import { useSample } from "../rules/sample";
import { Time } from "../ui/badges";
import { Empty, Page } from "../ui/layout";
import { Table } from "../ui/table";
import { TransformationDialog } from "./transformation-dialog";

function WithSample({
  sourceId,
  ...dialog
}: {
  transformation?: Transformation;
  sourceId?: string;
  onClose: () => void;
}): ReactNode {
  return <TransformationDialog {...dialog} sample={useSample(sourceId)} />;
}

export function TransformationsPage(): ReactNode {
  const { transformations, connections } = useCatalog();
  const usersOf = ({ id }: Transformation): Connection[] =>
    connections.filter(({ rules }) =>
      rules.some((rule) => rule.type === "transform" && rule.transformation_id === id),
    );
  const actions = (transformation: Transformation): ReactNode => (
    <>
      <DeleteButton kind="transformations" record={transformation} />
      <FormButton of={transformation}>
        {(close) => (
          <WithSample
            transformation={transformation}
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
        <FormButton of="transformation">{(close) => <WithSample onClose={close} />}</FormButton>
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
