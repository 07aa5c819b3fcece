import type { Env } from "../../env";
import { Refusal } from "../../model/refusal";
import {
  type Connection,
  type ConnectionPatch,
  connectionInput,
  connectionListInput,
  connectionPatch,
  connectionSchema,
} from "../../model/schemas/connections";
import type { Destination } from "../../model/schemas/destinations";
import { invalidInput } from "../../model/schemas/issues";
import { MAX_NAME_LENGTH } from "../../model/schemas/resource";
import type { Source } from "../../model/schemas/sources";
import { stringifyJson } from "../../model/syntax/json";
import { catchUp } from "../../recovery/catch-up";
import { countWaiting } from "../../store/records/backlog";
import {
  CONNECTIONS,
  type ConnectionRow,
  DESTINATIONS,
  type Kind,
  type NamedRow,
  SOURCES,
} from "../../store/settings/kinds";
import { findListener } from "../../store/settings/listeners";
import { type End, findRow, rowsWithIds } from "../../store/settings/read";
import { removeConnection } from "../../store/settings/remove";
import { drainSpoolIfAny, requireEmptySpool } from "../../upkeep/spool-drain";
import type { Context, Route } from "../route";
import { resolveRules } from "./connection-rules";
import { Crud } from "./crud";
import { destinationModel } from "./destinations";
import { connectionFields } from "./ends";
import { requireIds } from "./references";
import { type Change, type Deletion, switched } from "./resource";
import { sourceModel } from "./sources";

const END_KINDS: Record<End, Kind<NamedRow>> = { source: SOURCES, destination: DESTINATIONS };

/** The end that the patch names, if it names one. A record that is sent back names it twice. */
async function givenEnd(env: Env, end: End, patch: ConnectionPatch): Promise<NamedRow | undefined> {
  let found: NamedRow | undefined;
  for (const reference of new Set([patch[`${end}_id`], patch[end]?.id])) {
    if (reference === undefined) continue;
    const row = await findRow(env.DB, END_KINDS[end], reference);
    if (!row) throw invalidInput(`${end}_id`, `there is no ${end} "${reference}"`);
    if (found && found.id !== row.id)
      throw invalidInput(`${end}_id`, `differs from ${end}.id; give only one of them`);
    found = row;
  }
  return found;
}

/** What a call that creates or replaces a connection says of its name and ends. */
async function identityOf(
  env: Env,
  patch: ConnectionPatch,
): Promise<Pick<ConnectionRow, "name" | "source_id" | "destination_id">> {
  const source = await givenEnd(env, "source", patch);
  const destination = await givenEnd(env, "destination", patch);
  if (!source || !destination)
    throw invalidInput(source ? "destination_id" : "source_id", "is required");
  if (await findListener(env.DB, destination.id))
    throw invalidInput("destination_id", "is temporary: it goes when its command stops");
  const name =
    patch.name ??
    `${source.name}-to-${destination.name}`.slice(0, MAX_NAME_LENGTH).toWellFormed().trim();
  return { name, source_id: source.id, destination_id: destination.id };
}

async function requireSameEnds(
  env: Env,
  patch: ConnectionPatch,
  stored: ConnectionRow,
): Promise<void> {
  for (const end of ["source", "destination"] as const) {
    const given = await givenEnd(env, end, patch);
    if (given && given.id !== stored[`${end}_id`]) {
      throw invalidInput(
        `${end}_id`,
        `the ${end} of "${stored.name}" cannot be changed; create another connection`,
      );
    }
  }
}

async function columns(
  env: Env,
  { patch, stored, base }: Change<ConnectionRow, ConnectionPatch>,
): Promise<Partial<ConnectionRow>> {
  if (stored) await requireSameEnds(env, patch, stored);
  return {
    ...(!stored && (await identityOf(env, patch))),
    rules:
      base && patch.rules === undefined
        ? base.rules
        : stringifyJson(await resolveRules(env, patch.rules ?? [])),
    paused_at: switched(patch.paused_at, stored?.paused_at),
    disabled_at: switched(patch.disabled_at, stored?.disabled_at),
  };
}

/** Webhooks that were accepted into the spool belong under the settings from before the change. */
async function beforeWrite(
  env: Env,
  stored: ConnectionRow | null,
  changes: Partial<ConnectionRow>,
): Promise<void> {
  const disables = stored?.disabled_at === null && changes.disabled_at;
  await (disables ? requireEmptySpool(env) : drainSpoolIfAny(env));
}

/** The connection's objects cancel its waiting events when they learn of the deletion. */
async function remove(
  { env }: Context,
  { row, force, entry }: Deletion<ConnectionRow>,
): Promise<boolean> {
  if (force || row.disabled_at !== null) await drainSpoolIfAny(env);
  else await requireEmptySpool(env);
  if (!force) {
    await catchUp(env, row);
    const waiting = await countWaiting(env, [row.id]);
    if (waiting > 0) {
      const message =
        `The connection "${row.name}" has ${waiting} waiting event${waiting > 1 ? "s" : ""}. ` +
        "Let them finish, or pass force=true to cancel them.";
      throw new Refusal(409, "events_waiting", message);
    }
  }
  return removeConnection(env.DB, row, entry);
}

async function present(call: Context, rows: ConnectionRow[]): Promise<Connection[]> {
  const { env } = call;
  const idsAt = (end: End): string[] => rows.map((row) => row[`${end}_id`]);
  const [sourceRows, destinationRows] = await Promise.all([
    rowsWithIds(env.DB, SOURCES, idsAt("source")),
    rowsWithIds(env.DB, DESTINATIONS, idsAt("destination")),
  ]);
  const sources = new Map(sourceRows.map((row) => [row.id, sourceModel(call, row)]));
  const destinations = new Map(destinationRows.map((row) => [row.id, destinationModel(env, row)]));
  return rows.map((row) => ({
    ...connectionFields(row),
    source: sources.get(row.source_id) as Source,
    destination: destinations.get(row.destination_id) as Destination,
  }));
}

const crud = new Crud<ConnectionRow, ConnectionPatch, Connection>({
  kind: CONNECTIONS,
  input: connectionInput,
  patch: connectionPatch,
  schema: connectionSchema,
  listInput: connectionListInput,
  listFilter: async ({ DB }, { source_id: sources, destination_id: destinations }) => ({
    source_id: sources && (await requireIds(DB, SOURCES, "source_id", sources)),
    destination_id:
      destinations && (await requireIds(DB, DESTINATIONS, "destination_id", destinations)),
  }),
  uniqueName: identityOf,
  beforeWrite,
  columns,
  remove,
  show: (_call, row) => connectionFields(row),
  present,
});

export const connectionRoutes: Route[] = [
  ...crud.routes(),
  ...crud.switchRoutes("disabled_at", "disable", "enable", "control:write"),
  ...crud.switchRoutes("paused_at", "pause", "unpause", "control:execute"),
];
