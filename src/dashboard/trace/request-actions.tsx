import { RotateCw } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import type { RequestRecord, Trace } from "../../model/schemas/history";
import { call } from "../api/client";
import { Allowed } from "../api/session";
import { RequestRetryDialog } from "../forms/lazy";
import { Confirm } from "../ui/confirm";
import { Opener } from "../ui/dialog";

export function RequestRetryButton({ request }: { request: RequestRecord }): ReactNode {
  const label = (
    <>
      <RotateCw /> {request.retried_at ? "Retry request again…" : "Retry request…"}
    </>
  );
  return (
    <Allowed scope="control:execute">
      <Opener className={request.retried_at ? "small quiet" : "small"} label={label}>
        {(close) => <RequestRetryDialog request={request} onClose={close} />}
      </Opener>
    </Allowed>
  );
}

export function ReplayLinks({ trace }: { trace: Trace }): ReactNode {
  return (
    <span className="row links">
      {trace.replay_request_ids.map((id) => (
        <Link key={id} href={`/requests/${id}`}>
          {id}
        </Link>
      ))}
    </span>
  );
}

export function EraseButton({ request }: { request: RequestRecord }): ReactNode {
  const [, navigate] = useLocation();
  return (
    <Allowed scope="control:write">
      <Opener label="Erase…">
        {(close) => (
          <Confirm
            title="Erase this request?"
            submit="Erase"
            done="Request erased"
            run={() => call("DELETE", `/requests/${request.id}`)}
            onDone={() => navigate("/requests")}
            onClose={close}
          >
            <p>Its body and everything derived from it are removed for good.</p>
          </Confirm>
        )}
      </Opener>
    </Allowed>
  );
}
