import type { Command } from "commander";
import { DEFAULT_RETRY_RULE } from "../../model/default-retry";
import type { JsonObject } from "../../model/syntax/json";
import { type Client, pathSegment } from "../client";
import { FLAGS } from "../flags.static";
import { addBodyOptions, readBody, readText } from "../input";
import { endpoint, group, runs } from "./define";
import { addDisable } from "./disable";
import { noteDroppedRules } from "./dropped-rules";
import { addBackfill } from "./replays";

type Kind = "sources" | "destinations" | "connections" | "transformations";

/** Flags for the fields that are typed most often. They are laid over the JSON body. */
const SHORTCUTS: Record<Kind, [flag: string, description: string][]> = {
  sources: [["--type <type>", "WEBHOOK (the default) or a provider, such as STRIPE"]],
  destinations: [
    ["--type <type>", FLAGS.destinationTypes],
    ["--to <url>", "where to deliver (config.url)"],
  ],
  connections: [
    ["--source <source>", "id or name"],
    ["--destination <destination>", "id or name"],
  ],
  transformations: [["--code-file <file>", "the script"]],
};

async function bodyOf(command: Command): Promise<JsonObject> {
  const body = await readBody(command);
  const { name, description, type, to, source, destination, codeFile } = command.opts();
  const fields = {
    name,
    description,
    type,
    source_id: source,
    destination_id: destination,
    config: to === undefined ? undefined : { ...(body.config as JsonObject), url: to },
    code: codeFile === undefined ? undefined : await readText(codeFile),
  };
  const merged = {
    ...body,
    ...Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)),
  };
  if (Object.keys(merged).length === 0)
    throw new Error("Nothing to send. Pass --json, --json-file or a field's flag.");
  return merged;
}

function addRecordCommands(parent: Command, kind: Kind): void {
  const one = `/${kind}/*`;
  const flags = kind === "connections" ? FLAGS.connections : FLAGS.named;
  endpoint(parent, "list", `List ${kind}`, { path: `/${kind}`, flags, view: kind });
  endpoint(parent, "get <id>", "Show one", { path: one });

  const writer = (usage: string, description: string, method: string): void => {
    const command = addBodyOptions(parent.command(usage).description(description));
    command.option("--name <name>", "its name").option("--description <text>", "a note for people");
    for (const [flag, help] of SHORTCUTS[kind]) command.option(flag, help);
    runs(command, async (client: Client, id?: string) => {
      const body = await bodyOf(command);
      const { json, jsonFile } = command.opts();
      if (kind === "connections" && method !== "PATCH" && (json ?? jsonFile) === undefined)
        body.rules = [DEFAULT_RETRY_RULE];
      const write = <T>(): Promise<T> =>
        client.request(method, id === undefined ? `/${kind}` : `/${kind}/${pathSegment(id)}`, {
          body,
        });
      return kind === "connections" && method !== "POST"
        ? noteDroppedRules(client, id, body, write)
        : write();
    });
  };
  writer("create", "Create one", "POST");
  writer("upsert", "Create one, or replace the one with that name", "PUT");
  writer("update <id>", "Change the given fields", "PATCH");

  const remove = parent.command("delete <id>").description("Delete one");
  if (kind !== "transformations")
    remove.option("--force", "even if it is in use; its waiting events are cancelled");
  runs(remove, (client, id) =>
    client.DELETE(`/${kind}/{id}`, { params: { id }, query: { force: remove.opts().force } }),
  );

  if (kind === "transformations") return;
  endpoint(parent, "enable <id>", "Enable one", { method: "POST", path: `${one}/enable` });
  if (kind !== "sources") addDisable(parent, kind === "connections" ? "connection" : "destination");
  else
    endpoint(parent, "disable <id>", "Disable one; it rejects what senders post", {
      method: "POST",
      path: `${one}/disable`,
    });
}

function registerSources(program: Command): void {
  const sources = group(
    program,
    "sources",
    "Where webhooks come in",
    "sources create --name shop",
    "sources create --name stripe --type STRIPE --json-file stripe-secret.json",
  );
  addRecordCommands(sources, "sources");
  endpoint(
    sources,
    "rotate-secret <id>",
    "Set a new secret; the old one still verifies for a while",
    {
      method: "POST",
      path: "/sources/*/rotate_secret",
      body: true,
    },
  );
}

function registerDestinations(program: Command): void {
  const destinations = group(
    program,
    "destinations",
    "Where webhooks are delivered",
    "destinations create --name app --to https://app.example.com/webhooks",
    `destinations update app --json '{"config":{"rate_limit":120,"rate_limit_period":"minute"}}'`,
  );
  addRecordCommands(destinations, "destinations");
  endpoint(destinations, "pause <id>", `Hold all its events; --json '{"until":...}' ends that`, {
    method: "POST",
    path: "/destinations/*/pause",
    body: true,
  });
  endpoint(destinations, "unpause <id>", "Send what was held, and go on", {
    method: "POST",
    path: "/destinations/*/unpause",
  });
  endpoint(destinations, "status <id>", "Show backlog, tokens, breaker and time to drain", {
    path: "/destinations/*/status",
  });
}

function registerConnections(program: Command): void {
  const connections = group(
    program,
    "connections",
    "Routes from a source to a destination, with their rules",
    "connections create --source shop --destination app",
    "connections update shop-to-app --json-file rules.json",
    "connections pause shop-to-app",
  );
  addRecordCommands(connections, "connections");
  endpoint(connections, "pause <id>", "Hold its events", {
    method: "POST",
    path: "/connections/*/pause",
  });
  endpoint(connections, "unpause <id>", "Send what was held, and go on", {
    method: "POST",
    path: "/connections/*/unpause",
  });
  addBackfill(connections);
  endpoint(connections, "latest-input <id>", "Show the last request it saw", {
    path: "/connections/*/latest-input",
  });
}

function registerTransformations(program: Command): void {
  const transformations = group(
    program,
    "transformations",
    "Scripts that rewrite a webhook",
    "transformations create --name slim --code-file slim.js",
    `transformations run slim --json '{"request":{"body":{"id":1}}}'`,
    "transformations run --code-file slim.js --connection shop-to-app",
  );
  addRecordCommands(transformations, "transformations");

  const run = addBodyOptions(
    transformations.command("run [id]").description("Try a script; nothing is stored or sent"),
  )
    .option("--code-file <file>", "the script, in place of a stored one")
    .option("--connection <connection>", "try it on this connection's latest request");
  runs(run, async (client, id?: string) => {
    const { codeFile, connection } = run.opts();
    const body = await readBody(run);
    if (id !== undefined) body.transformation_id = id;
    if (codeFile !== undefined) body.code = await readText(codeFile);
    if (connection !== undefined) body.request = await latestInput(client, connection);
    return client.request("PUT", "/transformations/run", { body });
  });

  const path = "/transformations/*/executions";
  endpoint(transformations, "executions <id>", "List its runs", {
    path,
    flags: FLAGS.page,
    view: "executions",
  });
  endpoint(transformations, "execution <id> <execution>", "Show a run's input, output and logs", {
    path: `${path}/*`,
  });
}

async function latestInput(client: Client, connection: string): Promise<JsonObject> {
  const params = { id: connection };
  const { latest_input: latest } = await client.GET("/connections/{id}/latest-input", { params });
  if (!latest) throw new Error(`The connection "${connection}" has had no request yet.`);
  return latest.input as JsonObject;
}

export function registerSettings(program: Command): void {
  registerSources(program);
  registerDestinations(program);
  registerConnections(program);
  registerTransformations(program);
}
