import type { ReactNode } from "react";
import { ALERTS_SOURCE_ID } from "../../model/ids";
import type { Source } from "../../model/sources";
import { useCatalog } from "../api/catalog";
import { DestinationDialog } from "../destinations/destination-dialog";
import { SourceDialog } from "../sources/source-dialog";
import { Opener } from "../ui/dialog";
import { type Option, SelectField } from "../ui/fields";

interface Props {
  sourceId: string;
  destinationId: string;
  onSource: (id: string, source: Source | undefined) => void;
  onDestination: (id: string) => void;
}

const options = (records: { id: string; name: string }[]): Option[] => [
  ["", "Choose…"],
  ...records.map(({ id, name }): Option => [id, name]),
];

/** The two ends of a new connection, chosen or made on the spot. */
export function Ends({ sourceId, destinationId, onSource, onDestination }: Props): ReactNode {
  const catalog = useCatalog();
  const sources = [
    ...catalog.sources.filter(({ url }) => url),
    { id: ALERTS_SOURCE_ID, name: "This gateway's alerts" },
  ];
  return (
    <div className="pair">
      <div className="with-button">
        <SelectField
          label="Source"
          required
          options={options(sources)}
          value={sourceId}
          onChange={(id) => onSource(id, catalog.source(id))}
        />
        <Opener label="New" name="New source">
          {(close) => (
            <SourceDialog onClose={close} onSaved={(source) => onSource(source.id, source)} />
          )}
        </Opener>
      </div>
      <div className="with-button">
        <SelectField
          label="Destination"
          required
          options={options(catalog.destinations)}
          value={destinationId}
          onChange={onDestination}
        />
        <Opener label="New" name="New destination">
          {(close) => <DestinationDialog onClose={close} onSaved={({ id }) => onDestination(id)} />}
        </Opener>
      </div>
    </div>
  );
}
