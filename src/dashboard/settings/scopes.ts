import type { Scope } from "../../model/schemas/keys";
import type { Choice } from "../forms/spec";

const HINTS: Record<Scope, string> = {
  "control:observe": "See settings, statuses and metrics, but no payloads.",
  "control:read": "See settings, history and metrics, with payloads.",
  "control:execute": "Also retry, cancel and pause: enough for on-call.",
  "control:write": "Also change settings.",
  "tunnel:connect": "Receive events through fasthook tunnel.",
  "pull:consume": "Pull and acknowledge the events of PULL destinations.",
  "audit:read": "See the audit log.",
};

export const SCOPE_CHOICES = Object.entries(HINTS).map(
  ([scope, hint]): Choice => [scope, scope, hint],
);
