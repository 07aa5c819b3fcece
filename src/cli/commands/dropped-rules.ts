import type { Connection } from "../../model/schemas/connections";
import type { Rule } from "../../model/schemas/rules";
import { type JsonObject, stringifyJson } from "../../model/syntax/json";
import type { Client } from "../client";
import { warn } from "../terminal/output";

/** The rules that are neither kept nor replaced by a new one of their type. */
function droppedRules(before: Rule[], after: Rule[]): Rule[] {
  const unmatched = [...after];
  const claim = (matches: (rule: Rule) => boolean): boolean => {
    const index = unmatched.findIndex(matches);
    return index >= 0 && unmatched.splice(index, 1).length > 0;
  };
  return before
    .filter((old) => !claim((rule) => stringifyJson(rule) === stringifyJson(old)))
    .filter((old) => !claim((rule) => rule.type === old.type));
}

async function candidates(
  client: Client,
  id: string | undefined,
  body: JsonObject,
): Promise<Connection[]> {
  if (id === undefined)
    return client.listAll("/connections", {
      query: { name: typeof body.name === "string" ? body.name : undefined },
    });
  return "rules" in body ? [await client.GET("/connections/{id}", { params: { id } })] : [];
}

/**
 * Runs an update or upsert, and prints each rule it dropped in full, so that it can be put back.
 */
export async function noteDroppedRules(
  client: Client,
  id: string | undefined,
  body: JsonObject,
  write: () => Promise<Connection>,
): Promise<Connection> {
  const existing = await candidates(client, id, body);
  const after = await write();
  const dropped = droppedRules(
    existing.find((before) => before.id === after.id)?.rules ?? [],
    after.rules,
  );
  if (dropped.length > 0) {
    warn(
      [
        "`rules` is replaced whole, so this dropped:",
        ...dropped.map((rule) => stringifyJson(rule)),
      ].join("\n  "),
    );
  }
  return after;
}
