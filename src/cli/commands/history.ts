import type { Command } from "commander";
import type { BulkSubject } from "../../model/schemas/recovery";
import { examples } from "../arguments";
import { FLAGS } from "../flags.static";
import { printBytes } from "../terminal/output";
import { addBulkCommands } from "./bulk";
import { endpoint, group, runs } from "./define";
import { addRetry } from "./replays";
import { addTail } from "./tail";

function addReadCommands(parent: Command, subject: BulkSubject): void {
  const { list, filter } = FLAGS[subject];
  endpoint(parent, "list", `List ${subject}, newest first`, {
    path: `/${subject}`,
    flags: list,
    view: subject,
  }).addHelpText(
    "after",
    examples(
      `${subject} list --source-id shop --from now-1h`,
      `${subject} list --value ord_1042 --include data`,
      `${subject} list --body '{"amount":{"$gt":100}}'`,
    ),
  );
  endpoint(parent, "count", `Count ${subject}`, {
    path: `/${subject}/count`,
    flags: filter,
    view: "count",
  });
  endpoint(parent, "get <id>", "Show one, with its payload", { path: `/${subject}/*` });
  runs(parent.command("raw-body <id>").description("Write its exact body"), async (client, id) =>
    printBytes((await client.send("GET", `/${subject}/{id}/raw_body`, { params: { id } })).body),
  );
}

function registerRequests(program: Command): void {
  const requests = group(
    program,
    "requests",
    "Webhooks as they were received",
    "requests list --status rejected --from now-1h",
    "requests trace req_...",
    "requests retry req_... --connection-ids shop-to-app",
  );
  addReadCommands(requests, "requests");
  const page = { flags: FLAGS.page, view: "events" } as const;
  endpoint(requests, "events <id>", "List the events it made", {
    path: "/requests/*/events",
    ...page,
  });
  endpoint(requests, "ignored-events <id>", "List its filtered and duplicate events", {
    path: "/requests/*/ignored_events",
    ...page,
  });
  endpoint(requests, "trace <id>", "Show all that came of it", {
    path: "/requests/*/trace",
    view: "trace",
  });

  addRetry(requests, "requests", "Route it again, under the current rules");
  endpoint(requests, "delete <id>", "Erase it, and all that came of it", {
    method: "DELETE",
    path: "/requests/*",
  });
  addBulkCommands(requests, "requests");
}

function registerEvents(program: Command): void {
  const events = group(
    program,
    "events",
    "Deliveries of a request to one destination",
    "events list --destination-id app --status failed --from now-1h",
    "events tail --connection-id shop-to-app",
    "events retry evt_...",
  );
  addReadCommands(events, "events");
  addRetry(events, "events", "Send it again, as a new event");
  endpoint(events, "dismiss <id>", "Take a failure out of the unresolved ones", {
    method: "POST",
    path: "/events/*/dismiss",
  });
  endpoint(events, "cancel <id>", "End a waiting or held event", {
    method: "POST",
    path: "/events/*/cancel",
  });
  addTail(events);
  addBulkCommands(events, "events");
}

export function registerHistory(program: Command): void {
  endpoint(program, "status", "Show each connection's health, backlog and unresolved failures", {
    path: "/status",
    view: "status",
  });
  registerRequests(program);
  registerEvents(program);

  const attempts = group(
    program,
    "attempts",
    "Sends, and what receivers answered",
    "attempts list --event-id evt_...",
  );
  endpoint(attempts, "list", "List attempts", {
    path: "/attempts",
    flags: FLAGS.attempts,
    view: "attempts",
  });
  endpoint(attempts, "get <id>", "Show one", { path: "/attempts/*" });

  const metrics = group(
    program,
    "metrics",
    "Counts over time",
    "metrics events --destination-id app --from now-6h",
  );
  for (const { subject, flags } of FLAGS.metrics) {
    endpoint(metrics, subject, `Chart ${subject}; by default the last 24 hours`, {
      path: `/metrics/${subject}`,
      flags,
      view: "chart",
    });
  }

  const alerts = group(
    program,
    "alerts",
    "Incidents that the gateway noticed",
    "alerts list --status open",
  );
  endpoint(alerts, "list", "List alerts", { path: "/alerts", flags: FLAGS.alerts, view: "alerts" });
}
