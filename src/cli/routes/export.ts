import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { isJsonObject, type Json, type JsonObject, stringifyJson } from "../../model/syntax/json";
import type { Client } from "../client";
import { print, safeText, warn } from "../terminal/output";
import { readStoredAlerts } from "./alerts";
import { withoutDefaults } from "./entries";
import { ALERTS_SOURCE_NAME, type Item, itemKey, KINDS, keyOf, secretsOf } from "./items";
import { schemaComment, writeNewFiles } from "./new-files";
import { claimName, escapeReferences } from "./references";
import { readStored } from "./stored";

function escaped(value: Json): Json {
  if (typeof value === "string") return escapeReferences(value);
  if (Array.isArray(value)) return value.map(escaped);
  return isJsonObject(value)
    ? Object.fromEntries(
        Object.entries(value).map(([key, item]) => [escapeReferences(key), escaped(item)]),
      )
    : value;
}

const yamlOf = (routes: object): string =>
  stringify(routes, { lineWidth: 0, aliasDuplicateObjects: false, compat: "yaml-1.1" });

export function printRoutes(routes: object): void {
  const yaml = yamlOf(routes);
  print(process.stdout.isTTY ? safeText(yaml.trimEnd()) : yaml.replace(/\n$/, ""));
}

function entryOf(stored: Item, variables: Set<string>): JsonObject {
  const item = { ...stored, fields: escaped(stored.fields) as JsonObject };
  const { values, secretKeys } = secretsOf(item);
  for (const key of secretKeys)
    values[key] = `\${${claimName(variables, `${item.kind.slice(0, -1)}_${item.name}_${key}`)}}`;
  if (item.kind === "transformations") item.fields.code = stored.fields.code as string;
  return { name: escapeReferences(item.name), ...withoutDefaults(item) };
}

/**
 * Writes the instance's routes to `file`, with their scripts beside it, or all in one to standard
 * output.
 */
export async function exportRoutes(
  client: Client,
  file: string | undefined,
  force: boolean,
): Promise<void> {
  const builtIn = keyOf("sources", ALERTS_SOURCE_NAME);
  const stored = await readStored(client);
  const alerts = escaped(await readStoredAlerts(client, stored));
  const items = stored.filter((item) => itemKey(item) !== builtIn);
  const variables = new Set<string>();
  const routes = Object.fromEntries(
    KINDS.map((kind) => [
      kind,
      items.filter((item) => item.kind === kind).map((item) => entryOf(item, variables)),
    ]),
  );

  const files = new Map<string, string>();
  if (file) {
    const stems = new Set<string>();
    for (const entry of routes.transformations ?? []) {
      entry.file = `transformations/${claimName(stems, `${entry.name}`).toLowerCase()}.js`;
      files.set(join(dirname(file), entry.file), `${entry.code}`);
      delete entry.code;
    }
  }
  if (!file) printRoutes({ ...routes, alerts });
  else
    writeNewFiles(
      files.set(
        file,
        /\.json$/i.test(file)
          ? `${stringifyJson({ ...routes, alerts }, 2)}\n`
          : schemaComment(file) + yamlOf({ ...routes, alerts }),
      ),
      force,
    );

  if (variables.size > 0) {
    warn(
      "Secrets are not exported. To apply this, pass --keep-secrets or set: " +
        [...variables].join(", "),
    );
  }
}
