import { isJsonObject, type JsonObject } from "../../model/json";
import type { Client } from "../client";
import { inputName } from "../input";
import { print, safeLine } from "../terminal/output";
import { confirm } from "../terminal/prompt";
import { describe, heading } from "./diff";
import { RouteDocument } from "./document";
import { type Item, itemKey, type Kind, keyOf, label, type StoredItem } from "./items";
import { makePlan } from "./plan";
import { type RouteFile, type RuleEntry, routeFileSchema } from "./schema";
import { readStored } from "./stored";
import { expandVariables } from "./variables";
import { readWanted } from "./wanted";

const EXIT_ON_DRIFT = 2;

export interface ApplyOptions {
  dryRun?: boolean;
  prune?: boolean;
  yes?: boolean;
  keepSecrets?: boolean;
}

async function confirmSources(doomed: StoredItem[]): Promise<void> {
  const names = doomed.filter(({ kind }) => kind === "sources").map(({ name }) => name);
  if (names.length === 0) return;
  const warning = safeLine(
    `--prune would delete these sources, and the URLs that providers send to: ${names.join(", ")}.`,
  );
  if (!process.stdin.isTTY)
    throw new Error(`${warning} Add --yes to go ahead. Nothing was changed.`);
  await confirm(`${warning} Delete them?`);
}

/** The API's body for an item: it refers to other records by id. */
function bodyOf({ kind, name, fields }: Item, ids: Map<string, string>): object {
  if (kind !== "connections") return { name, ...fields };
  const idOf = (kind: Kind, name: unknown): string => ids.get(keyOf(kind, `${name}`)) ?? `${name}`;
  return {
    name,
    description: fields.description,
    source_id: idOf("sources", fields.source),
    destination_id: idOf("destinations", fields.destination),
    rules: (fields.rules as RuleEntry[]).map((rule) =>
      rule.type === "transform"
        ? { type: rule.type, transformation_id: idOf("transformations", rule.transformation) }
        : rule,
    ),
  };
}

async function step<T>(item: Item, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    throw new Error(
      `Stopped at the ${label(item)}: ${(error as Error).message}\nOnly the changes listed above were made. Apply again to finish.`,
    );
  }
}

export async function apply(client: Client, file: string, options: ApplyOptions): Promise<void> {
  const { dryRun = false, prune = false, yes = false, keepSecrets = false } = options;
  const document = await RouteDocument.read(file);
  if (!isJsonObject(document.data))
    throw new Error(`${inputName(file)} holds no routes. \`fasthook init\` writes a starter.`);
  const { data, templates } = expandVariables(document, keepSecrets);
  document.throwProblems();
  const routes = document.check([], routeFileSchema, data);
  document.throwProblems();
  const wanted = await readWanted(document, routes as RouteFile);
  const stored = await readStored(client);
  const { changes, extras } = await makePlan(client, document, wanted, stored, prune);
  const doomed = prune ? extras : [];
  if (!dryRun && !yes) await confirmSources(doomed);

  const ids = new Map(stored.map((item) => [itemKey(item), item.id]));
  for (const { item, stored, differences } of changes) {
    const record = dryRun
      ? undefined
      : await step(
          item,
          client.request<JsonObject>("PUT", `/${item.kind}`, { body: bodyOf(item, ids) }),
        );
    if (record) ids.set(itemKey(item), `${record.id}`);
    print(
      [
        heading(stored ? "~" : "+", item),
        ...differences.flatMap((one) => describe(one, templates)),
      ].join("\n"),
    );
    if (!stored && record?.url) print(safeLine(`    Its URL is ${record.url}`));
  }
  for (const item of doomed) {
    if (!dryRun) await step(item, client.DELETE(`/${item.kind}/{id}`, { params: { id: item.id } }));
    print(heading("-", item));
  }

  const created = changes.filter((change) => !change.stored).length;
  const verbs = dryRun
    ? ["to create", "to update", "to delete"]
    : ["created", "updated", "deleted"];
  const counts = [created, changes.length - created, doomed.length];
  const drifted = counts.some(Boolean);
  print(
    drifted
      ? `${counts.map((count, index) => `${count} ${verbs[index]}`).join(", ")}.`
      : "No changes.",
  );
  if (!prune && extras.length > 0)
    print(safeLine(`Not in the file, and kept without --prune: ${extras.map(label).join(", ")}`));
  if (dryRun && drifted) process.exitCode = EXIT_ON_DRIFT;
}
