import { z } from "zod";
import { notFound, Refusal } from "../../model/refusal";
import {
  type AuditEntry,
  auditEntrySchema,
  auditListInput,
  revertInput,
} from "../../model/schemas/audit";
import { pageOf, pageSchema } from "../../model/schemas/common";
import { invalidInput, parseInput } from "../../model/schemas/issues";
import type { Permission } from "../../model/schemas/keys";
import { findEntry, listEntries } from "../../store/settings/audit";
import { CONNECTIONS, DESTINATIONS, SOURCES, TRANSFORMATIONS } from "../../store/settings/kinds";
import { findRow } from "../../store/settings/read";
import { requireScope } from "../auth/identify";
import { type Call, type Method, type Route, route } from "../route";
import { type Fields, undoing } from "./changes";

/** A prefixed id, a member's email, or a backup's UUID. */
const RESOURCE_ID = /^[a-z]{3}_[0-9a-z]{12,}$|@|^[0-9a-f-]{36}$/;

async function resourceIds(db: D1Database, reference: string): Promise<string[]> {
  if (RESOURCE_ID.test(reference)) return [reference.toLowerCase()];
  const kinds = [SOURCES, DESTINATIONS, CONNECTIONS, TRANSFORMATIONS] as (typeof SOURCES)[];
  const named = await Promise.all(kinds.map((kind) => findRow(db, kind, reference)));
  const ids = named.flatMap((row) => row?.id ?? []);
  if (ids.length > 0) return ids;
  throw invalidInput("resource_id", `nothing is named "${reference}"; a deleted record has its id`);
}

async function requireEntry(db: D1Database, id: string): Promise<AuditEntry> {
  const entry = await findEntry(db, id);
  if (!entry) throw notFound("audit entry", id);
  return entry;
}

/** Through the record's own routes, so that its scope, its checks and the log apply as ever. */
async function revert(
  routes: Route[],
  call: Call,
  entry: AuditEntry,
  force: boolean,
): Promise<Fields> {
  const { action, before, after } = entry;
  if (!entry.revertible || !before || !after) {
    const message = "Only an edit of settings can be put back, and not one that replaced a secret.";
    throw new Refusal(409, "not_revertible", message);
  }
  const [subject] = action.split(".");
  const path = subject === "alert_settings" ? "/alerts/settings" : `/${subject}s/:id`;
  const [read, write] = (["GET", "PATCH"] as Method[]).map((method) =>
    routes.find((one) => one.path === path && [one.method].flat().includes(method)),
  ) as [Route, Route];
  requireScope(call.caller, write.scope as Permission, "Putting this change back");

  const params = { id: entry.resource_id ?? "" };
  const current = (await read.handler({ ...call, params })) as Fields;
  const { patch, changedSince } = undoing(before, after, current);
  if (changedSince.length > 0 && !force) {
    const message = `${changedSince.join(", ")} changed again later. Pass force=true to overwrite.`;
    throw new Refusal(409, "changed_since", message, { fields: changedSince });
  }
  const request = new Request(call.url, { headers: { "if-match": `"${current.version}"` } });
  const body = parseInput(write.body as z.ZodType, patch);
  return (await write.handler({ ...call, request, params, body })) as Fields;
}

/** `settingsRoutes` are those that changes are put back through. */
export const auditRoutes = (settingsRoutes: Route[]): Route[] => [
  route({
    method: "GET",
    path: "/audit",
    summary: "List who changed what",
    scope: "audit:read",
    query: auditListInput,
    response: pageSchema(auditEntrySchema),
    async handler({ env, query }) {
      const found = query.resource_id?.map((reference) => resourceIds(env.DB, reference));
      const resource_id = found && (await Promise.all(found)).flat();
      const { rows, next } = await listEntries(env.DB, { ...query, resource_id });
      return pageOf(rows, next, query);
    },
  }),
  route({
    method: "GET",
    path: "/audit/:id",
    summary: "Read an entry of the audit log",
    scope: "audit:read",
    response: auditEntrySchema,
    handler: ({ env, params }) => requireEntry(env.DB, params.id),
  }),
  route({
    method: "POST",
    path: "/audit/:id/revert",
    summary: "Put back what an edit changed, and get the record; also needs the edit's scope",
    scope: "audit:read",
    audited: true,
    query: revertInput,
    response: z.record(z.string(), z.unknown()),
    async handler(call) {
      const entry = await requireEntry(call.env.DB, call.params.id);
      return revert(settingsRoutes, call, entry, call.query.force ?? false);
    },
  }),
];
