import { RotateCw } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import type { RequestRecord } from "../../model/history";
import type { RequestRetry } from "../../model/recovery";
import { useCatalog } from "../api/catalog";
import { call } from "../api/client";
import { useAction } from "../api/queries";
import { Allowed } from "../api/session";
import { Confirm } from "../ui/confirm";
import { FormDialog, Opener } from "../ui/dialog";
import { CheckField } from "../ui/fields";

function RetryDialog({
  request,
  onClose,
}: {
  request: RequestRecord;
  onClose: () => void;
}): ReactNode {
  const [, navigate] = useLocation();
  const connections = useCatalog().connections.filter(
    (each) => each.source_id === request.source_id && !each.disabled_at,
  );
  const [skipped, setSkipped] = useState<string[]>([]);
  const connection_ids = connections.map(({ id }) => id).filter((id) => !skipped.includes(id));
  const retry = useAction(
    () =>
      call<RequestRetry>(
        "POST",
        `/requests/${request.id}/retry`,
        skipped.length ? { connection_ids } : {},
      ),
    {
      done: "Request replayed",
      inline: true,
      onDone: ({ replay_request_id }) => navigate(`/requests/${replay_request_id}`),
    },
  );
  return (
    <FormDialog
      title="Retry request"
      submit="Retry"
      action={retry}
      blocked={connection_ids.length === 0}
      onClose={onClose}
    >
      <p>It goes through these connections again, under today's rules, and is not deduplicated.</p>
      {connections.length === 0 && <p className="muted">Its source has no enabled connection.</p>}
      {connections.map(({ id, name }) => (
        <CheckField
          key={id}
          label={name}
          value={!skipped.includes(id)}
          onChange={(on) =>
            setSkipped(on ? skipped.filter((other) => other !== id) : [...skipped, id])
          }
        />
      ))}
    </FormDialog>
  );
}

export function RequestActions({ request }: { request: RequestRecord }): ReactNode {
  const [, navigate] = useLocation();
  const erase = async (): Promise<void> => {
    await call("DELETE", `/requests/${request.id}`);
    navigate("/requests");
  };
  return (
    <>
      <Allowed scope="control:write">
        <Opener label="Erase…">
          {(close) => (
            <Confirm
              title="Erase this request?"
              submit="Erase"
              done="Request erased"
              run={erase}
              onClose={close}
            >
              <p>Its body and everything derived from it are removed for good.</p>
            </Confirm>
          )}
        </Opener>
      </Allowed>
      <Allowed scope="control:execute">
        <Opener
          label={
            <>
              <RotateCw /> Retry request…
            </>
          }
        >
          {(close) => <RetryDialog request={request} onClose={close} />}
        </Opener>
      </Allowed>
    </>
  );
}
