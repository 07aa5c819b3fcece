import { type Command, Option } from "commander";
import { looksLikeId } from "../model/ids";
import { isJsonObject, type JsonObject } from "../model/json";
import { type Client, pathSegment } from "./client";
import type { Flag } from "./flags.static";
import { repeatable } from "./strict-command";

const PLACEHOLDERS = { boolean: "[true|false]", list: "<list>", value: "<value>" };

/** The kind of record that each filter refers to. */
const REFERENCES = {
  source_id: "sources",
  destination_id: "destinations",
  connection_id: "connections",
  connection_ids: "connections",
  webhook_id: "connections",
};

const spellings = (name: string): string[] => [...new Set([name.replaceAll("_", "-"), name])];

/** Adds each flag in both spellings, and returns the function that reads those given, under the API's names. */
export function addFlags(command: Command, flags: Flag[]): () => Record<string, string> {
  const given: Record<string, string> = {};
  for (const { name, kind, description } of flags) {
    for (const [index, spelling] of spellings(name).entries()) {
      const option = new Option(`--${spelling} ${PLACEHOLDERS[kind]}`, description);
      if (kind === "list") option.argParser(repeatable);
      command.addOption(option.hideHelp(index > 0));
      command.on(`option:${spelling}`, (value: string | null) => {
        given[name] =
          kind === "list" && name in given ? `${given[name]},${value}` : (value ?? "true");
      });
    }
  }
  return () => given;
}

/** Ids pass without a look-up: history outlives the records it refers to. */
export async function resolveId(client: Client, kind: string, idOrName: string): Promise<string> {
  if (looksLikeId(idOrName)) return idOrName;
  return (await client.request<{ id: string }>("GET", `/${kind}/${pathSegment(idOrName)}`)).id;
}

/** The API takes only ids in a filter, so names are looked up here. */
export async function resolveNames<Filter extends JsonObject>(
  client: Client,
  filter: Filter,
): Promise<Filter> {
  const resolved: JsonObject = { ...filter };
  for (const [key, kind] of Object.entries(REFERENCES)) {
    const value = filter[key];
    if (typeof value !== "string" && !Array.isArray(value)) continue;
    const names = Array.isArray(value) ? value : value.split(",");
    const ids = await Promise.all(names.map((name) => resolveId(client, kind, `${name}`.trim())));
    resolved[key] = Array.isArray(value) ? ids : ids.join(",");
  }
  if (isJsonObject(filter.filter)) resolved.filter = await resolveNames(client, filter.filter);
  return resolved as Filter;
}
