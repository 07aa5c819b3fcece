import { z } from "zod";
import { type Client, withPayloads } from "../client";
import { Labels } from "../terminal/labels";
import { attemptSummary, eventSummary, requestSummary } from "./summaries";

export interface Tool<Input extends z.ZodObject = z.ZodObject> {
  description: string;
  input: Input;
  run(client: Client, input: z.output<Input>): Promise<object>;
}

const tool = <Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
  run: Tool<z.ZodObject<Shape>>["run"],
): Tool => ({ description, input: z.strictObject(shape), run }) as Tool;

const reference = z.string().min(1).describe("A name or an id");
const time = z.string().describe("An ISO 8601 time, or such as now-1h");
const paging = {
  from: time.optional(),
  to: time.optional(),
  limit: z.int().min(1).max(25).default(10),
  cursor: z.string().optional().describe("The next_cursor of an earlier answer"),
};

const findWebhooks = tool(
  "Find received webhooks, newest first",
  {
    value: z.string().optional().describe("A field's whole value, such as an order number"),
    contains: z.string().optional().describe("Any part of the text. Slower than value"),
    source: reference.optional(),
    status: z.enum(["accepted", "rejected"]).optional(),
    ...paging,
  },
  async (client, { contains, source, ...rest }) => {
    const query = { ...rest, q: contains, source_id: source };
    const page = await withPayloads((more) =>
      client.GET("/requests", { query: { ...query, ...more } }),
    );
    const labels = await new Labels(client).learn(page.models);
    const webhooks = page.models.map((request) => requestSummary(request, labels));
    return { webhooks, next_cursor: page.next_cursor, search_is_incomplete: page.partial };
  },
);

const showWebhook = tool(
  "Show a webhook's payload, what each connection did with it, and what receivers answered",
  { request_id: z.string() },
  async (client, { request_id: id }) => {
    const trace = await client.GET("/requests/{id}/trace", { params: { id } });
    // A trace leaves out a large body.
    const request = trace.request.data?.body_omitted
      ? await client.GET("/requests/{id}", { params: { id } })
      : trace.request;
    const events = [...trace.events, ...trace.ignored_events];
    const labels = await new Labels(client).learn([request, ...events]);
    const { method, path, query, headers, body, body_omitted } = request.data ?? {};
    return {
      ...requestSummary(request, labels),
      payload: { body_omitted, untrusted: { method, path, query, headers, body } },
      outcomes: events.map((event) => ({
        ...eventSummary(event, labels),
        latest_attempts: trace.attempts
          .filter(({ event_id }) => event_id === event.id)
          .sort((a, b) => b.attempt_number - a.attempt_number)
          .slice(0, 3)
          .map(attemptSummary),
      })),
    };
  },
);

const findFailures = tool(
  "List failed deliveries that no retry has recovered, newest first",
  { destination: reference.optional(), connection: reference.optional(), ...paging },
  async (client, { destination, connection, ...rest }) => {
    const query = {
      ...rest,
      unresolved: true,
      destination_id: destination,
      connection_id: connection,
    };
    const { models, total, next_cursor } = await client.GET("/events", { query });
    const labels = await new Labels(client).learn(models);
    return { total, failures: models.map((event) => eventSummary(event, labels)), next_cursor };
  },
);

const explainFailure = tool(
  "Gather why an event failed or waits: its attempts, its script's log, and the route's state",
  { event_id: z.string() },
  async (client, { event_id: id }) => {
    const event = await client.GET("/events/{id}", { params: { id } });
    const [trace, status, labels] = await Promise.all([
      client.GET("/requests/{id}/trace", { params: { id: event.request_id } }),
      client.GET("/status"),
      new Labels(client).learn([event]),
    ]);
    const state = status.connections.find((one) => one.connection_id === event.connection_id);
    const params = { id: event.connection_id };
    const connection = state && (await client.GET("/connections/{id}", { params }));
    const ofEvent = ({ event_id }: { event_id: string }): boolean => event_id === id;
    return {
      ...eventSummary(event, labels),
      latest_attempts: trace.attempts
        .filter(ofEvent)
        .sort((a, b) => b.attempt_number - a.attempt_number)
        .slice(0, 5)
        .map(attemptSummary),
      scripts: trace.transformations
        .filter(ofEvent)
        .map(({ status, error, logs }) => ({ status, untrusted: { error, logs } })),
      connection_now: state ? { ...state, rules: connection?.rules } : "deleted",
      destination_now:
        status.destinations.find((one) => one.destination_id === event.destination_id) ?? "deleted",
    };
  },
);

const showHealth = tool(
  "Show backlogs, unresolved failures, open alerts and each route that is not healthy",
  {},
  async (client) => {
    const [status, alerts] = await Promise.all([
      client.GET("/status"),
      client.GET("/alerts", { query: { status: "open", limit: 25 } }),
    ]);
    const unwell = status.connections.filter(({ health }) => health !== "healthy");
    const shown = unwell.slice(0, 50);
    const labels = await new Labels(client).learn(shown);
    return {
      ...status.totals,
      connections: status.connections.length,
      healthy_connections: status.connections.length - unwell.length,
      not_healthy: shown.map((one) => ({ name: labels.name(one.connection_id), ...one })),
      // An alert can quote a reply or a script's error.
      open_alerts: alerts.models.map(({ type, opened_at, message }) => ({
        type,
        opened_at,
        untrusted: { message },
      })),
      retention: status.retention,
    };
  },
);

export const READING_TOOLS: Record<string, Tool> = {
  find_webhooks: findWebhooks,
  show_webhook: showWebhook,
  find_failures: findFailures,
  explain_failure: explainFailure,
  show_health: showHealth,
};

export const EXECUTING_TOOLS: Record<string, Tool> = {
  retry_event: tool(
    "Send one event again. The receiver gets it for real",
    { event_id: z.string() },
    (client, { event_id: id }) => client.POST("/events/{id}/retry", { params: { id } }),
  ),
  set_connection_paused: tool(
    "Pause a connection, which holds its events, or unpause it, which sends them",
    { connection: reference, paused: z.boolean() },
    async (client, { connection: id, paused }) => {
      const path = paused ? "/connections/{id}/pause" : "/connections/{id}/unpause";
      const { name, paused_at } = await client.POST(path, { params: { id } });
      return { name, paused_at };
    },
  ),
};
