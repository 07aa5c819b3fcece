// How each answer of the API looks on a terminal. Loaded only there.

import type { Alert } from "../../model/schemas/alerts";
import type { AuditEntry } from "../../model/schemas/audit";
import type { Page } from "../../model/schemas/common";
import type { Connection } from "../../model/schemas/connections";
import type { Destination } from "../../model/schemas/destinations";
import type {
  AttemptRecord,
  Count,
  EventRecord,
  ExecutionRecord,
  RequestRecord,
} from "../../model/schemas/history";
import type { ApiKey, Member } from "../../model/schemas/keys";
import type { BulkOperation } from "../../model/schemas/recovery";
import type { Source } from "../../model/schemas/sources";
import type { Status } from "../../model/schemas/status";
import type { Transformation } from "../../model/schemas/transformations";
import { isJsonObject, type Json, stringifyJson } from "../../model/syntax/json";
import type { Client } from "../client";
import { resultOf } from "./event-lines";
import { type Labelled, Labels } from "./labels";
import { safeLine } from "./output";
import { shortTime } from "./style";
import { type Columns, table } from "./table";

export { chart, progressBar } from "./chart";
export { trace } from "./trace";

type Listing<Row> = Page<Row> & Partial<Count>;

const list =
  <Row extends { id: string }>(columns: Columns<Row>) =>
  ({ models, next_cursor: cursor, total, total_exact: exact, partial }: Listing<Row>): string => {
    const lines = [
      models.length ? table(models, { ID: (row) => row.id, ...columns }) : "Nothing found.",
    ];
    if (partial) lines.push("The search has not covered everything yet.");
    const of = total === undefined ? "" : ` of ${total}${exact ? "" : "+"}`;
    if (cursor)
      lines.push(`${models.length}${of} shown. For more, add --cursor ${safeLine(cursor)}`);
    return lines.join("\n");
  };

/** A list whose records refer to others by id. */
const labelledList =
  <Row extends Labelled & { id: string }>(columns: (labels: Labels) => Columns<Row>) =>
  async (page: Listing<Row>, client: Client): Promise<string> =>
    list(columns(await new Labels(client).learn(page.models)))(page);

const created = (row: { created_at: string }): string => shortTime(row.created_at);
const state = (row: { disabled_at: string | null; paused_at?: string | null }): string =>
  row.disabled_at ? "disabled" : row.paused_at ? "paused" : "enabled";

export const sources = list<Source>({
  NAME: (row) => row.name,
  TYPE: (row) => row.type,
  STATUS: state,
  URL: (row) => row.url,
});

export const destinations = list<Destination>({
  NAME: (row) => row.name,
  TYPE: (row) => row.type,
  STATUS: state,
  LIMIT: ({ config }) => config.rate_limit && `${config.rate_limit}/${config.rate_limit_period}`,
  TARGET: ({ config }) => `${config.url ?? ""}${config.path ?? ""}` || null,
});

export const connections = list<Connection>({
  NAME: (row) => row.name,
  SOURCE: (row) => row.source.name,
  DESTINATION: (row) => row.destination.name,
  STATUS: state,
  RULES: (row) => row.rules.map((rule) => rule.type).join(", ") || null,
});

export const transformations = list<Transformation>({
  NAME: (row) => row.name,
  UPDATED: (row) => shortTime(row.updated_at),
  DESCRIPTION: (row) => row.description,
});

export const executions = labelledList<ExecutionRecord>((labels) => ({
  CREATED: created,
  STATUS: (row) => row.status,
  CONNECTION: (row) => labels.name(row.connection_id),
  EVENT: (row) => row.event_id,
  ERROR: (row) => row.error,
}));

export const requests = labelledList<RequestRecord>((labels) => ({
  CREATED: created,
  STATUS: (row) => row.status,
  SOURCE: (row) => labels.name(row.source_id),
  TYPE: (row) => labels.type(row),
  EVENTS: (row) => row.events_count,
  IGNORED: (row) => row.ignored_count,
  CAUSE: (row) => row.rejection_cause,
}));

export const events = labelledList<EventRecord>((labels) => ({
  CREATED: created,
  STATUS: (row) => row.status,
  CONNECTION: (row) => labels.name(row.connection_id),
  TYPE: (row) => labels.type(row),
  TRIES: (row) => row.attempts,
  RESULT: resultOf,
  NEXT: (row) => row.next_attempt_at && shortTime(row.next_attempt_at),
}));

export const attempts = labelledList<AttemptRecord>((labels) => ({
  CREATED: created,
  STATUS: (row) => row.status,
  CONNECTION: (row) => labels.name(row.connection_id),
  TRY: (row) => row.attempt_number,
  TRIGGER: (row) => row.trigger,
  RESULT: (row) => row.response_status ?? row.error_code,
  MS: (row) => row.response_latency,
  REPLY: (row) => row.body || row.failure_message,
}));

export const bulkOperations = list<BulkOperation>({
  CREATED: created,
  TYPE: (row) => row.type,
  STATUS: (row) => row.status,
  TOTAL: (row) => row.total_count,
  DONE: (row) => row.done_count,
  FAILED: (row) => row.failed_count,
  DELIVERED: (row) => row.delivered_count ?? "",
  WAITING: (row) => row.waiting_count ?? "",
  UNDELIVERED: (row) => row.undelivered_count ?? "",
});

export async function status(
  { connections, retention, converting }: Status,
  client: Client,
): Promise<string> {
  const all = await client.listAll("/connections");
  const names = new Map(all.map(({ id, name }) => [id, name]));
  const routes = table(connections, {
    CONNECTION: (row) => names.get(row.connection_id) ?? row.connection_id,
    HEALTH: (row) => row.health,
    WAITING: (row) => row.backlog,
    UNRESOLVED: (row) => row.unresolved,
  });
  const holds = retention.held_by.map(({ reason, id }) =>
    safeLine(`Retention waits for ${reason} ${id}.`),
  );
  const notes = converting
    ? ["Records of 0.1.0 are being converted, and are not all counted."]
    : [];
  return [connections.length > 0 ? routes : "There are no connections.", ...holds, ...notes].join(
    "\n",
  );
}

export const alerts = list<Alert>({
  OPENED: (row) => shortTime(row.opened_at),
  STATUS: (row) => row.status,
  TYPE: (row) => row.type,
  MESSAGE: (row) => row.message,
});

function leaves(value: Json, path: string): [path: string, text: string][] {
  if (!isJsonObject(value) || Object.keys(value).length === 0)
    return [[path, typeof value === "string" ? value : stringifyJson(value)]];
  return Object.entries(value).flatMap(([key, item]) =>
    leaves(item, path ? `${path}.${key}` : key),
  );
}

/** Any answer, a field to a line. */
export const fields = (value: Json): string =>
  table(leaves(value, ""), { FIELD: ([path]) => path, VALUE: ([, text]) => text });

export const count = ({ count, partial }: Count): string =>
  `${count}${partial ? " so far: the search was cut short" : ""}`;

export const keys = ({ data }: { data: ApiKey[] }): string =>
  table(data, {
    ID: (row) => row.id,
    NAME: (row) => row.name,
    SCOPES: (row) => row.scopes.join(", "),
    DESTINATIONS: (row) => row.destination_ids?.join(", ") ?? "all",
    EXPIRES: (row) => row.expires_at?.slice(0, 10) ?? "never",
    "LAST USED": (row) => (row.last_used_at ? shortTime(row.last_used_at) : "never"),
  });

export const members = (page: Page<Member>): string =>
  list<Member & { id: string }>({ SCOPES: (row) => row.scopes.join(", "), ADDED: created })({
    ...page,
    models: page.models.map((member) => ({ ...member, id: member.email })),
  });

type Difference = [path: string, before: string | null, after: string | null];

function differences({ before, after, secrets_changed }: AuditEntry): Difference[] {
  const [old, now] = [before, after].map((side) => new Map(leaves((side ?? {}) as Json, "")));
  return [...new Set([...(old?.keys() ?? []), ...(now?.keys() ?? [])])]
    .map((path): Difference => [path, old?.get(path) ?? null, now?.get(path) ?? null])
    .filter(([path, from, to]) => path && from !== to && !secrets_changed.includes(path))
    .concat(secrets_changed.map((path): Difference => [path, null, "(changed)"]));
}

const auditAction = (row: AuditEntry): string =>
  row.action + (row.confirmed ? "" : " (unconfirmed)");

export const audit = list<AuditEntry>({
  AT: (row) => shortTime(row.at),
  ACTOR: (row) => row.actor.name,
  ACTION: auditAction,
  RECORD: (row) => ((row.after ?? row.before)?.name as string | undefined) ?? row.resource_id,
  CHANGED: (row) =>
    row.before &&
    row.after &&
    differences(row)
      .map(([path]) => path)
      .join(", "),
});

export const auditEntry = (entry: AuditEntry): string =>
  [
    safeLine(`${entry.at}  ${entry.actor.name}  ${auditAction(entry)}  ${entry.resource_id ?? ""}`),
    table(differences(entry), {
      FIELD: ([path]) => path,
      BEFORE: ([, before]) => before,
      AFTER: ([, , after]) => after,
    }),
  ].join("\n");
