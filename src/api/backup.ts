import { z } from "zod";
import { version } from "../../package.json";
import type { Env } from "../env";
import { notFound, Refusal } from "../model/refusal";
import {
  BACKUP_FORMAT,
  type BackupTable,
  backupStartSchema,
  backupTable,
  objectListQuery,
  objectListSchema,
  objectQuery,
  objectRecord,
  type Paused,
  pausedSchema,
  restoredTable,
  restoreInput,
  sliceInput,
  sliceQuery,
  sliceSchema,
} from "../model/schemas/backup";
import { appliedMigrations, readSlice } from "../store/backup/read";
import {
  activateRestore,
  beginRestore,
  checkRestoring,
  endRestore,
  loadSlice,
  rebuild,
} from "../store/backup/restore";
import { isConverting } from "../store/format1/convert";
import { logAlone, logMade } from "../store/settings/audit";
import { publishSettings } from "../upkeep/publish";
import { entryFor } from "./audit/actions";
import { type Route, route } from "./route";

const ok = z.object({ ok: z.literal(true) });

function tableNamed(tables: z.ZodType<BackupTable>, name: string): BackupTable {
  const { data } = tables.safeParse(name);
  if (!data) throw notFound("table", name);
  return data;
}

async function published(env: Env, paused_connections: number): Promise<Paused> {
  await publishSettings(env);
  return { paused_connections };
}

export const backupRoutes: Route[] = [
  route({
    method: "GET",
    path: "/backup",
    summary: "Read the version and migrations that a backup records",
    scope: "admin",
    audited: true,
    response: backupStartSchema,
    async handler(call) {
      const { env } = call;
      if (await isConverting(env.DB)) {
        const message =
          "Records of 0.1.0 are being converted. Let the instance run until they are.";
        throw new Refusal(409, "converting", message);
      }
      await logAlone(env.DB, entryFor("backup.started", call));
      return { format: BACKUP_FORMAT, version, migrations: await appliedMigrations(env.DB) };
    },
  }),
  route({
    method: "GET",
    path: "/backup/tables/:table",
    summary: "Read a slice of a table, with its secrets sealed",
    scope: "admin",
    query: sliceQuery,
    response: sliceSchema,
    handler: ({ env, params, query }) =>
      readSlice(env, tableNamed(backupTable, params.table), query.after),
  }),
  route({
    method: "GET",
    path: "/backup/objects",
    summary: "List stored objects",
    scope: "admin",
    query: objectListQuery,
    response: objectListSchema,
    async handler({ env, query }) {
      const page = await env.BUCKET.list(query);
      return {
        keys: page.objects.map(({ key }) => key),
        next: page.truncated ? page.cursor : null,
      };
    },
  }),
  route({
    method: "GET",
    path: "/backup/object",
    summary: "Download a stored object",
    scope: "admin",
    query: objectQuery,
    async handler({ env, query }) {
      const object = await env.BUCKET.get(query.key);
      if (!object) throw notFound("object", query.key);
      return new Response(object.body, { headers: { "content-type": "application/octet-stream" } });
    },
  }),
  route({
    method: "PUT",
    path: "/restores/:id",
    summary: "Begin or resume restoring a backup into an empty instance",
    scope: "admin",
    audited: true,
    body: restoreInput,
    response: z.object({ resumed: z.boolean() }),
    handler: (call) =>
      beginRestore(call.env, call.params.id, call.body, logMade(entryFor("restore.started", call))),
  }),
  route({
    method: "PUT",
    path: "/restores/:id/tables/:table",
    summary: "Load a slice of a table",
    scope: "admin",
    audited: false,
    body: sliceInput,
    // A slice has a few MiB, and JSON can spell a byte with six.
    maxBodyBytes: 16 * 2 ** 20,
    response: ok,
    async handler({ env, params, body }) {
      await checkRestoring(env.DB, params.id);
      await loadSlice(env, tableNamed(restoredTable, params.table), body.rows);
      return { ok: true as const };
    },
  }),
  route({
    method: "PUT",
    path: "/restores/:id/object",
    summary: "Load an object, whose bytes are the body",
    scope: "admin",
    audited: false,
    query: objectRecord,
    streamsBody: true,
    response: ok,
    async handler({ env, params, query, request }) {
      await checkRestoring(env.DB, params.id);
      await env.BUCKET.put(query.key, request.body, { sha256: query.sha256 });
      return { ok: true as const };
    },
  }),
  route({
    method: "POST",
    path: "/restores/:id/finish",
    summary: "Finish a restore, with every connection paused",
    scope: "admin",
    audited: true,
    response: pausedSchema,
    async handler(call) {
      const { env, params } = call;
      await checkRestoring(env.DB, params.id);
      const entry = logMade(entryFor("restore.finished", call));
      const paused = await published(env, await activateRestore(env.DB, Date.now(), entry));
      await endRestore(env.DB);
      return paused;
    },
  }),
  route({
    method: "POST",
    path: "/rebuild",
    summary:
      "Pause every connection and rebuild the schedules from the database, as after D1 Time Travel",
    scope: "admin",
    audited: true,
    response: pausedSchema,
    async handler(call) {
      const entry = logMade(entryFor("instance.rebuilt", call));
      return published(call.env, await rebuild(call.env.DB, Date.now(), entry));
    },
  }),
];
