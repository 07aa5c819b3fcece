import type { ReactNode } from "react";
import { useWatch } from "react-hook-form";
import type { Connection } from "../../model/schemas/connections";
import type { BulkOperation, DryRun } from "../../model/schemas/recovery";
import { call, postOnce } from "../api/client";
import { useRead } from "../api/queries";
import { amountOf } from "../bulk/operation";
import { SHOW_PROGRESS } from "../bulk/progress-dialog";
import { Field } from "../forms/field";
import { FormDialog } from "../forms/form";
import { DURATION_UNITS } from "../lib/format";
import { Loaded } from "../ui/layout";

function Count({ path }: { path: string }): ReactNode {
  const [from, to] = useWatch({ name: ["from", "to"] });
  const isWhole = Date.parse(from) < Date.parse(to);
  const count = (): Promise<DryRun> => call("POST", path, { from, to, dry_run: true });
  const query = useRead([path, from, to], isWhole ? count : null, { fixed: true });
  return (
    isWhole && (
      <Loaded query={query}>{(run) => <p className="figure">{amountOf(run, "request")}</p>}</Loaded>
    )
  );
}

export default function BackfillDialog(props: {
  connection: Connection;
  onClose: () => void;
}): ReactNode {
  const { connection, onClose } = props;
  const path = `/connections/${connection.id}/backfill`;
  const ago = (ms: number): string => new Date(Date.now() - ms).toISOString();
  return (
    <FormDialog
      {...SHOW_PROGRESS}
      disposable
      title={`Backfill ${connection.name}`}
      submit="Backfill"
      initial={{ from: ago(DURATION_UNITS.d), to: ago(0) }}
      run={(range) => postOnce<BulkOperation>(path, range)}
      onClose={onClose}
    >
      <p>
        Routes the requests of {connection.source.name} that this connection never had, or filtered
        out, oldest first and under its saved rules. Running it again sends nothing twice.
      </p>
      <div className="pair">
        <Field name="from" label="From" kind="time" required />
        <Field name="to" label="To" kind="time" required />
      </div>
      <Count path={path} />
    </FormDialog>
  );
}
