import type { Env } from "../../env";
import { bindingProblem, isBoundType } from "../../model/bindings";
import { isoTimeOrNull } from "../../model/schemas/common";
import { authMisfit, configMisfit, type Misfit } from "../../model/schemas/destination-fit";
import {
  DEFAULT_DESTINATION_CONFIG,
  DESTINATION_AUTH_SCHEMAS,
  DESTINATION_AUTH_TYPES,
  type Destination,
  type DestinationPatch,
  destinationInput,
  destinationPatch,
  destinationSchema,
  pauseInput,
} from "../../model/schemas/destinations";
import { fieldRefusal, invalidInput } from "../../model/schemas/issues";
import { namedListInput, SECRET_KEYS } from "../../model/schemas/resource";
import { type DestinationAuth, REDACTED } from "../../model/settings";
import { unsealOrNull } from "../../store/sealing";
import { DESTINATIONS, type DestinationRow } from "../../store/settings/kinds";
import { pullRoutes } from "../pull";
import { type Method, type Route, route } from "../route";
import { Crud } from "./crud";
import { deleteEnd } from "./ends";
import { requireReachable } from "./reachable";
import { type Change, namedModel, patched, patchedConfig, switched } from "./resource";
import { type AuthFields, refuseUntypedAuth, reviseAuth, reviseSealed, shownAuth } from "./secrets";

type Target = Pick<DestinationRow, "type" | "config">;
type DestinationChange = Change<DestinationRow, DestinationPatch>;

type Pause = Pick<DestinationRow, "paused_at" | "paused_until">;

const UNPAUSED: Pause = { paused_at: null, paused_until: null };

/** A pause ends by itself without a write, so a row may hold one that is over. */
function pauseOf(row: Pause | null): Pause {
  if (!row || (row.paused_until ?? Infinity) <= Date.now()) return UNPAUSED;
  return { paused_at: row.paused_at, paused_until: row.paused_until };
}

export function destinationModel(env: Env, row: DestinationRow): Destination {
  return {
    ...namedModel(row),
    type: row.type,
    disabled_at: isoTimeOrNull(row.disabled_at),
    paused_at: isoTimeOrNull(pauseOf(row).paused_at),
    paused_until: isoTimeOrNull(pauseOf(row).paused_until),
    config: {
      batch: null,
      max_age: null,
      headers: null,
      binding: null,
      prefix: null,
      ...row.config,
      ...shownAuth(DESTINATION_AUTH_SCHEMAS, unsealOrNull<DestinationAuth>(env, row.auth)),
    },
  };
}

/** Everyone who gets to see the credential, or a token bought with it. */
function audienceOf({ type, config }: Target, auth: DestinationAuth): string {
  const tokenServer = auth.type === "OAUTH2_CLIENT_CREDENTIALS" ? auth.auth_server : null;
  return JSON.stringify([
    type,
    config.url && new URL(config.url).origin,
    config.binding,
    tokenServer,
  ]);
}

function requireSecretsGiven(auth: DestinationAuth, given: AuthFields | null | undefined): void {
  const kept = Object.keys(auth).find(
    (key) => SECRET_KEYS.has(key) && (given?.[key] ?? REDACTED) === REDACTED,
  );
  if (!kept) return;
  const message =
    "a stored credential is not handed to another host. To change the url's origin, the " +
    "auth_server, the binding or the type, supply it again, or set config.auth_type to null";
  throw fieldRefusal(400, "credential_required", [{ path: ["config", "auth", kept], message }]);
}

function givenAuth({ config }: DestinationPatch): AuthFields | null | undefined {
  if (!config?.auth || config.auth.header_value === undefined) return config?.auth;
  const { header_value, ...fields } = config.auth;
  // In a record that is sent back, `value` is the placeholder.
  return (fields.value ?? REDACTED) === REDACTED ? { ...fields, value: header_value } : fields;
}

function reviseDestinationAuth(
  { patch, stored, base }: DestinationChange,
  target: Target,
  before: DestinationAuth | null,
): DestinationAuth | null {
  const given = givenAuth(patch);
  const type = patched(patch.config?.auth_type, base ? before?.type : undefined, null);
  if (type === null) {
    refuseUntypedAuth(given, DESTINATION_AUTH_TYPES);
    return null;
  }
  const same = before?.type === type ? before : null;
  const auth = {
    type,
    ...reviseAuth(DESTINATION_AUTH_SCHEMAS[type], given, same, base !== null),
  } as DestinationAuth;
  refuse(authMisfit(target, auth));
  if (stored && same && audienceOf(stored, same) !== audienceOf(target, auth))
    requireSecretsGiven(auth, given);
  return auth;
}

function refuse(misfit: Misfit | undefined): void {
  if (misfit) throw invalidInput(`config.${misfit.key}`, misfit.problem);
}

/** A destination whose binding has gone can still be edited. */
function checkBinding(env: Env, { type, config }: Target, stored: Target | null): void {
  if (!isBoundType(type) || (stored?.type === type && stored.config.binding === config.binding))
    return;
  const problem = bindingProblem(env, type, config.binding ?? "");
  if (problem) throw invalidInput("config.binding", problem);
}

function columns(env: Env, change: DestinationChange): Partial<DestinationRow> {
  const { patch, stored, base } = change;
  requireReachable(env, "config.url", patch.config?.url);
  requireReachable(env, "config.auth.auth_server", patch.config?.auth?.auth_server);
  const aliases = {
    ...(patch.config?.method !== undefined && { http_method: patch.config.method }),
    ...(patch.path !== undefined && { path: patch.path }),
  };
  const given = {
    ...(patch.config === null ? DEFAULT_DESTINATION_CONFIG : patch.config),
    ...aliases,
  };
  const target: Target = {
    type: patched(patch.type, base?.type, "HTTP"),
    config: patchedConfig(given, base?.config, DEFAULT_DESTINATION_CONFIG),
  };
  refuse(configMisfit(target));
  checkBinding(env, target, stored);
  const pause = patch.paused_at === null ? UNPAUSED : pauseOf(stored);
  return {
    ...target,
    auth: reviseSealed<DestinationAuth>(env, stored?.auth ?? null, !base, (auth) =>
      reviseDestinationAuth(change, target, auth),
    ),
    disabled_at: switched(patch.disabled_at, stored?.disabled_at),
    paused_at: switched(patch.paused_at, pause.paused_at),
    paused_until: pause.paused_until,
  };
}

const crud = new Crud<DestinationRow, DestinationPatch, Destination>({
  kind: DESTINATIONS,
  input: destinationInput,
  patch: destinationPatch,
  schema: destinationSchema,
  listInput: namedListInput,
  columns,
  remove: (call, deletion) => deleteEnd(call, "destination", deletion),
  show: ({ env }, row) => destinationModel(env, row),
});

const pausing = {
  method: ["PUT", "POST"] as Method[],
  scope: "control:execute",
  audited: true,
  response: destinationSchema,
} as const;

export const destinationRoutes: Route[] = [
  ...crud.routes(),
  ...crud.switchRoutes("disabled_at", "disable", "enable", "control:write"),
  route({
    ...pausing,
    path: "/destinations/:id/pause",
    summary: "Hold the events of all of a destination's connections",
    body: pauseInput,
    handler: (call) =>
      crud.change(call, call.params.id, (row) => ({
        paused_at: pauseOf(row).paused_at ?? Date.now(),
        paused_until: call.body.until ?? null,
      })),
  }),
  route({
    ...pausing,
    path: "/destinations/:id/unpause",
    summary: "End a destination's pause; its connections' own pauses stay",
    handler: (call) => crud.change(call, call.params.id, () => UNPAUSED),
  }),
  ...pullRoutes,
];
