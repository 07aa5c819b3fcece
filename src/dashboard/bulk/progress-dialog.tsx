import { type ReactNode, useEffect, useRef } from "react";
import { useLocation, useSearch } from "wouter";
import type { BulkOperation } from "../../model/schemas/recovery";
import { useApi } from "../api/queries";
import { Dialog, showDialog } from "../ui/dialog";
import { Loaded } from "../ui/layout";
import { BULK_KINDS, OperationProgress } from "./operation";

function Progress({
  started,
  onClose,
}: {
  started: BulkOperation;
  onClose: () => void;
}): ReactNode {
  const { subject, verb } = BULK_KINDS[started.type];
  const query = useApi<BulkOperation>(`/${subject}/bulk_operations/${started.id}`, { every: 1000 });
  // Its link to the replays leads to another list.
  const address = `${useLocation()[0]}?${useSearch()}`;
  const addressAtStart = useRef(address);
  useEffect(() => {
    if (address !== addressAtStart.current) onClose();
  }, [address, onClose]);
  return (
    <Dialog title={`${verb} ${subject}`} onClose={onClose}>
      <div className="dialog-body stack">
        <Loaded query={query}>{(operation) => <OperationProgress operation={operation} />}</Loaded>
        <p className="muted">It goes on if you close this, and is listed under Bulk operations.</p>
      </div>
    </Dialog>
  );
}

/** For the action that starts an operation. */
export const SHOW_PROGRESS = {
  done: "Started. It is listed under Bulk operations.",
  onDone: (started: BulkOperation): void =>
    showDialog((close) => <Progress started={started} onClose={close} />),
};
