import type { ReactNode } from "react";
import { useLocation } from "wouter";
import type { RequestRecord } from "../../model/schemas/history";
import type { RequestRetry } from "../../model/schemas/recovery";
import { useCatalog } from "../api/catalog";
import { postOnce } from "../api/client";
import { Field } from "../forms/field";
import { FormDialog } from "../forms/form";
import { Time } from "../ui/badges";
import { optionsOf } from "../ui/inputs";
import { Notice } from "../ui/layout";
import { NEW_DELIVERY_ID } from "./delivery";

export default function RequestRetryDialog(props: {
  request: RequestRecord;
  onClose: () => void;
}): ReactNode {
  const { request, onClose } = props;
  const [, navigate] = useLocation();
  const connections = useCatalog().connections.filter(
    (each) => each.source_id === request.source_id && !each.disabled_at,
  );
  return (
    <FormDialog
      disposable
      title="Retry request"
      submit={request.retried_at ? "Retry again" : "Retry"}
      danger={request.retried_at !== null}
      blocked={connections.length === 0}
      done="Request replayed"
      initial={{ connection_ids: connections.map(({ id }) => id), new_delivery_id: false }}
      run={(values) => postOnce<RequestRetry>(`/requests/${request.id}/retry`, values)}
      onDone={({ replay_request_id }) => navigate(`/requests/${replay_request_id}`)}
      onClose={onClose}
    >
      {request.retried_at && (
        <Notice tone="warn">
          It was already retried at <Time at={request.retried_at} />.
        </Notice>
      )}
      <p>
        {request.rejection_cause
          ? "It is verified again, then routed like a first arrival, deduplication included."
          : "It goes through today's rules and is not deduplicated, so receivers get it again."}
      </p>
      {connections.length ? (
        <Field
          name="connection_ids"
          label="Connections"
          kind="checks"
          options={optionsOf(connections)}
          required
        />
      ) : (
        <p className="muted">Its source has no enabled connection.</p>
      )}
      {!request.rejection_cause && (
        <Field {...NEW_DELIVERY_ID} name="new_delivery_id" kind="check" />
      )}
    </FormDialog>
  );
}
