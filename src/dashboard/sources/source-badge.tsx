import type { ReactNode } from "react";
import type { Source } from "../../model/schemas/sources";
import { providerOf } from "../api/catalog";
import { formatTime } from "../lib/format";
import { Badge } from "../ui/badges";

export const lacksSecret = ({ config }: Source): boolean =>
  config.auth_type === "PROVIDER_SIGNATURE" && !config.auth?.secret;

/** The source of alerts, which has no URL and cannot be changed. */
export const isBuiltIn = ({ type }: Source): boolean => type === "ALERTS";

export const sourceKind = (source: Source): string =>
  providerOf(source.type)?.label ?? (isBuiltIn(source) ? "Alerts" : "Webhook");

export function SourceBadge({ source }: { source: Source }): ReactNode {
  const until = source.previous_secret_expires_at;
  if (isBuiltIn(source)) return null;
  if (source.disabled_at) return <Badge>Disabled</Badge>;
  if (lacksSecret(source)) return <Badge tone="warn">Needs its secret</Badge>;
  if (until) return <Badge tone="info">Old secret until {formatTime(until)}</Badge>;
  if (source.config.auth_type) return <Badge tone="good">Verifies</Badge>;
  return <Badge>No verification</Badge>;
}

export function OldSecretNote({ source }: { source: Source }): ReactNode {
  const until = source.previous_secret_expires_at;
  return until && <p className="muted">An old secret also verifies until {formatTime(until)}.</p>;
}
