// The usual way to build a webhook gateway: Node, BullMQ and Postgres. It has as much API as the
// benchmark calls.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { listen } from "../support/machine.js";
import { openQueue } from "./delivery.js";
import { receive } from "./ingress.js";
import { releaseHeld, replay } from "./recovery.js";
import { compile } from "./rules.js";
import { newId, postgres, settings, statement } from "./stores.js";

const countEvents = statement(
  "count",
  "SELECT count(*)::integer AS count FROM events WHERE status = ANY($1)",
);

function save(id, record) {
  settings.set(id, { id, ...record });
  return { id };
}

const api = {
  "/v1/transformations": ({ code }) => save(newId(), { run: compile(code) }),
  "/v1/sources": ({ config }, id = newId()) => ({
    ...save(id, { config, connections: [] }),
    url: `${origin}/in/${id}`,
  }),
  "/v1/destinations": async ({ config }, id = newId()) =>
    save(id, { queue: await openQueue(id, config) }),
  "/v1/connections"({ source_id, destination_id, rules }) {
    const { id } = save(newId(), {
      destination_id,
      rules: Object.fromEntries(rules.map((rule) => [rule.type, rule])),
    });
    settings.get(source_id).connections.push(settings.get(id));
    return { id };
  },
  "/v1/connections/:id/pause"({ id }) {
    settings.get(id).isPaused = true;
  },
  "/v1/connections/:id/unpause"({ id }) {
    settings.get(id).isPaused = false;
    releaseHeld(id).catch(console.error);
  },
  "/v1/events/bulk_operations"(filter) {
    replay(filter).catch(console.error);
  },
  "/v1/events/count": async ({ status }) => (await countEvents(status.split(",")))[0],
};

async function answer(request, bytes) {
  if (request.url.startsWith("/in/"))
    return receive(settings.get(request.url.slice("/in/".length)), request, bytes);
  const { pathname, searchParams } = new URL(request.url, origin);
  const [id] = /[0-9a-f]{32}/.exec(pathname) ?? [];
  const input = {
    id,
    ...Object.fromEntries(searchParams),
    ...JSON.parse(bytes.toString() || "{}"),
  };
  return [200, (await api[id ? pathname.replace(id, ":id") : pathname](input)) ?? {}];
}

const server = createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", async () => {
    const [status, body] = await answer(request, Buffer.concat(chunks)).catch((error) => {
      console.error(error);
      return [500, { error: error.message }];
    });
    response.statusCode = status;
    response.setHeader("content-type", "application/json").end(JSON.stringify(body));
  });
});

await postgres.query(readFileSync(new URL("schema.sql", import.meta.url), "utf8"));
const origin = await listen(server);
console.log(`The Node stack is listening on ${origin}`);
