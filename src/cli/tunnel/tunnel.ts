import { looksLikeId } from "../../model/syntax/ids";
import type { Client } from "../client";
import { print, safeLine, warn } from "../terminal/output";
import { describeResult, parseTarget } from "./forward";
import { stayAttached } from "./link";

async function chooseDestination(client: Client, id: string | undefined): Promise<string> {
  // A key with only tunnel:connect cannot read a destination.
  if (id !== undefined)
    return looksLikeId(id) ? id : (await client.GET("/destinations/{id}", { params: { id } })).id;
  const [all, listeners] = await Promise.all([
    client.listAll("/destinations"),
    client.GET("/listeners"),
  ]);
  const found = all.filter(
    ({ id, type }) => type === "CLI" && !listeners.models.some((one) => one.id === id),
  );
  if (found.length > 1)
    throw new Error(`Pass --destination with one of: ${found.map(({ name }) => name).join(", ")}`);
  if (found[0]) return found[0].id;
  const advice = "Run: fasthook destinations create --name laptop --type CLI";
  throw new Error(`There is no CLI destination. ${advice}`);
}

export async function runTunnel(
  client: Client,
  options: { destination?: string; to: string },
): Promise<void> {
  const target = parseTarget(options.to, "--to");
  const id = await chooseDestination(client, options.destination);
  await stayAttached(client, {
    target,
    destinationId: async () => id,
    onOpen: () => warn(`Connected. Events for ${id} go to ${target.href}`),
    onDelivery({ eventId, method, path }, result, ms) {
      const parts = [eventId, `${method} ${path}`, describeResult(result), `${ms} ms`];
      print(safeLine([new Date().toISOString(), ...parts].join("  ")));
    },
  });
}
