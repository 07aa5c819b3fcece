import { randomBytes } from "node:crypto";
import { z } from "zod";
import type { Env } from "../../env";
import { clientIpHeader } from "../../ingress/admit";
import { Refusal } from "../../model/refusal";
import { isoTimeOrNull } from "../../model/schemas/common";
import { invalidInput } from "../../model/schemas/issues";
import { namedListInput } from "../../model/schemas/resource";
import {
  DEFAULT_SOURCE_CONFIG,
  rotateSecretInput,
  SOURCE_AUTH_SCHEMAS,
  type Source,
  type SourcePatch,
  sourceInput,
  sourcePatch,
  sourceSchema,
} from "../../model/schemas/sources";
import type { SourceAuth } from "../../model/source-auth";
import { ALERTS_SOURCE_ID } from "../../model/syntax/ids";
import { unsealOrNull } from "../../store/sealing";
import { SOURCES, type SourceRow } from "../../store/settings/kinds";
import { requireRow } from "../../store/settings/read";
import { requireScope } from "../auth/identify";
import { type Context, type Route, route } from "../route";
import { Crud } from "./crud";
import { deleteEnd } from "./ends";
import { type Change, namedModel, patched, patchedConfig, switched } from "./resource";
import { reviseSealed, shownAuth, shownOverlapEnd } from "./secrets";
import { reviseSourceAuth, rotateSourceAuth } from "./source-auth";

export function sourceModel({ env, url, caller }: Context, row: SourceRow): Source {
  const auth = unsealOrNull<SourceAuth>(env, row.auth);
  const showsUrl = row.id !== ALERTS_SOURCE_ID && caller.scopes.includes("control:read");
  return {
    ...namedModel(row),
    type: row.type as Source["type"],
    url: showsUrl ? `${url.origin}/in/${row.token}` : null,
    status: row.disabled_at === null ? "enabled" : "disabled",
    disabled_at: isoTimeOrNull(row.disabled_at),
    previous_secret_expires_at: shownOverlapEnd(auth),
    config: {
      allowed_ips: [],
      retention_days: null,
      redact: [],
      ...row.config,
      ...shownAuth(SOURCE_AUTH_SCHEMAS, auth),
    },
  };
}

/** A record that is sent back has both `status` and `disabled_at`; the edited one counts. */
function disabledAt({ status, disabled_at }: SourcePatch, stored: number | null): number | null {
  if (status === "disabled" && stored === null) return Date.now();
  if (status === "enabled" && stored !== null) return null;
  return switched(disabled_at, stored);
}

/** A call sets verification afresh with an `auth_type`, or with a provider and its own `auth`. */
function keepsVerification({ type, config }: SourcePatch, stored: SourceRow): boolean {
  if (config?.auth_type !== undefined) return false;
  return !type || type === "WEBHOOK" || (type === stored.type && config?.auth === undefined);
}

/** Like verification, the list stays unless a call speaks of it. */
function allowedIps(env: Env, { config }: SourcePatch, stored: SourceRow | null): string[] {
  const given = config?.allowed_ips;
  if (given?.length && !clientIpHeader(env)) {
    throw invalidInput(
      "config.allowed_ips",
      "needs CLIENT_IP_HEADER, the header in which your proxy gives the sender's address",
    );
  }
  return (given === undefined ? stored?.config.allowed_ips : given) ?? [];
}

function columns(
  env: Env,
  { patch, stored, base }: Change<SourceRow, SourcePatch>,
): Partial<SourceRow> {
  // Verification is kept unless a call speaks of it, even by a call that replaces the source.
  const verifier = base ?? (stored?.auth && keepsVerification(patch, stored) ? stored : null);
  const type = patched<string>(patch.type, verifier?.type, "WEBHOOK");
  return {
    type,
    // Workers Logs hides a run of 32 hexadecimal digits in a URL.
    token: stored?.token ?? randomBytes(16).toString("hex"),
    config: {
      ...patchedConfig(patch.config, base?.config, DEFAULT_SOURCE_CONFIG),
      allowed_ips: allowedIps(env, patch, stored),
      // Kept unless given, or an omission would delete records early or show hidden fields.
      retention_days: patched(patch.config?.retention_days, stored?.config.retention_days, null),
      redact: patched(patch.config?.redact, stored?.config.redact, []),
    },
    auth: reviseSealed<SourceAuth>(env, stored?.auth ?? null, !verifier, (auth) =>
      reviseSourceAuth({ config: patch.config, type, baseType: verifier?.type, stored: auth }),
    ),
    disabled_at: disabledAt(patch, stored?.disabled_at ?? null),
  };
}

const crud = new Crud<SourceRow, SourcePatch, Source>({
  kind: SOURCES,
  input: sourceInput,
  patch: sourcePatch,
  schema: sourceSchema,
  listInput: namedListInput,
  guard({ id, name }) {
    if (id === ALERTS_SOURCE_ID)
      throw new Refusal(
        409,
        "built_in",
        `The source "${name}" is built in, and cannot be changed or deleted.`,
      );
  },
  columns,
  authorize(caller, before, after) {
    const removed = before.config.redact?.find((path) => !after.config.redact?.includes(path));
    if (removed) requireScope(caller, "admin", `Taking ${removed} out of config.redact`);
  },
  remove: (call, deletion) => deleteEnd(call, "source", deletion),
  show: sourceModel,
});

export const sourceRoutes: Route[] = [
  ...crud.routes(),
  ...crud.switchRoutes("disabled_at", "disable", "enable", "control:write"),
  route({
    method: "POST",
    path: "/sources/:id/rotate_secret",
    summary: "Replace a source's secret, and accept the old one for a while",
    scope: "control:write",
    audited: true,
    body: rotateSecretInput,
    response: sourceSchema,
    handler: (call) =>
      crud.change(
        call,
        call.params.id,
        (row) => ({
          auth: reviseSealed<SourceAuth>(call.env, row.auth, false, (auth) =>
            rotateSourceAuth(auth, call.body.secret, call.body.overlap),
          ),
        }),
        "secret_rotated",
      ),
  }),
  route({
    method: "GET",
    path: "/sources/:id/verification_token",
    summary:
      "Get the token that Notion sent in its handshake, which Notion asks to have pasted back",
    scope: "admin",
    response: z.object({ verification_token: z.string().nullable() }),
    async handler({ env, params }) {
      const auth = unsealOrNull<SourceAuth>(
        env,
        (await requireRow(env.DB, SOURCES, params.id)).auth,
      );
      if (auth?.type !== "PROVIDER_SIGNATURE" || auth.provider !== "NOTION") {
        throw new Refusal(
          409,
          "not_a_notion_source",
          "Only a source of type NOTION shows its secret.",
        );
      }
      return { verification_token: auth.secret ?? null };
    },
  }),
];
