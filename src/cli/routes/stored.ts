import type { Connection } from "../../model/schemas/connections";
import type { Destination } from "../../model/schemas/destinations";
import type { Source } from "../../model/schemas/sources";
import type { JsonObject } from "../../model/syntax/json";
import type { Client } from "../client";
import { unixLines } from "../input";
import { type Kind, type StoredItem, withoutNulls } from "./items";

function endFields({ type, config }: Source | Destination): object {
  return { type, config: { ...config, auth: config.auth_type && withoutNulls(config.auth) } };
}

/**
 * Everything on the instance but the routes of listeners; the built-in source only while it is in
 * use. Secrets read "[redacted]".
 */
export async function readStored(client: Client): Promise<StoredItem[]> {
  const oldestFirst = { query: { dir: "asc" } };
  const [sources, destinations, transformations, connections, listeners] = await Promise.all([
    client.listAll("/sources", oldestFirst),
    client.listAll("/destinations", oldestFirst),
    client.listAll("/transformations", oldestFirst),
    client.listAll("/connections", oldestFirst),
    client.GET("/listeners"),
  ]);
  const temporary = new Set(
    listeners.models.flatMap((one) => [
      one.id,
      one.connection_id,
      one.owns_source && one.source_id,
    ]),
  );
  const scriptNames = new Map(transformations.map(({ id, name }) => [id, name]));

  const connectionFields = ({ source, destination, rules }: Connection): object => ({
    source: source.name,
    destination: destination.name,
    rules: rules.map((rule) =>
      rule.type === "transform"
        ? {
            type: rule.type,
            transformation: scriptNames.get(rule.transformation_id) ?? rule.transformation_id,
          }
        : rule,
    ),
  });
  const items = <Model extends Pick<Source, "id" | "name" | "description">>(
    kind: Kind,
    records: Model[],
    fieldsOf: (record: Model) => object,
  ): StoredItem[] =>
    records
      .filter(({ id }) => !temporary.has(id))
      .map((record) => {
        const fields = { description: record.description, ...fieldsOf(record) } as JsonObject;
        return { kind, id: record.id, name: record.name, fields };
      });

  return [
    ...items("sources", sources, endFields),
    ...items("destinations", destinations, endFields),
    ...items("transformations", transformations, ({ code, env }) => ({
      code: unixLines(code),
      env,
    })),
    ...items("connections", connections, connectionFields),
  ];
}
