import type { JsonObject } from "../../model/syntax/json";
import type { Client } from "../client";
import { print, safeLine } from "../terminal/output";
import { confirm } from "../terminal/prompt";
import { planAlerts } from "./alerts";
import { type Difference, describe, heading } from "./diff";
import { RouteDocument } from "./document";
import { type Item, itemKey, type Kind, keyOf, label, type StoredItem } from "./items";
import { makePlan } from "./plan";
import type { RuleEntry } from "./schema";
import { readStored } from "./stored";
import { readRoutes } from "./variables";
import { readWanted } from "./wanted";

const EXIT_ON_DRIFT = 2;

export interface ApplyOptions {
  dryRun?: boolean;
  prune?: boolean;
  yes?: boolean;
  keepSecrets?: boolean;
}

async function confirmSources(pruned: StoredItem[]): Promise<void> {
  const names = pruned.filter(({ kind }) => kind === "sources").map(({ name }) => name);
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

async function step<T>(title: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    const advice = "Only the changes listed above were made. Apply again to finish.";
    throw new Error(`Stopped at the ${title}: ${(error as Error).message}\n${advice}`);
  }
}

function summary(counts: number[], dryRun: boolean): string {
  const verbs = dryRun
    ? ["to create", "to update", "to delete"]
    : ["created", "updated", "deleted"];
  if (!counts.some(Boolean)) return "No changes.";
  return `${counts.map((count, index) => `${count} ${verbs[index]}`).join(", ")}.`;
}

export async function apply(client: Client, files: string[], options: ApplyOptions): Promise<void> {
  const { dryRun = false, prune = false, yes = false, keepSecrets = false } = options;
  const document = await RouteDocument.read(files);
  const { tests: _, ...data } = document.data;
  const { routes, templates } = readRoutes(document, data, keepSecrets);
  const wanted = await readWanted(document, routes);
  const stored = await readStored(client);
  const { changes, extras } = await makePlan(client, document, wanted, stored, prune);
  const pruned = prune ? extras : [];
  const remaining = prune ? wanted : [...wanted, ...stored];
  const alerts = routes.alerts
    ? await planAlerts(client, document, routes.alerts, stored, remaining)
    : [];
  if (!dryRun && !yes) await confirmSources(pruned);

  const show = (title: string, differences: Difference[]): void =>
    print([title, ...differences.flatMap((one) => describe(one, templates))].join("\n"));
  const ids = new Map(stored.map((item) => [itemKey(item), item.id]));
  for (const { item, stored, differences } of changes) {
    const save = (): Promise<JsonObject> =>
      client.request("PUT", `/${item.kind}`, { body: bodyOf(item, ids) });
    const record = dryRun ? undefined : await step(label(item), save());
    if (record) ids.set(itemKey(item), `${record.id}`);
    show(heading(stored ? "~" : "+", label(item)), differences);
    if (!stored && record?.url) print(safeLine(`    Its URL is ${record.url}`));
  }
  if (routes.alerts && alerts.length > 0) {
    const title = "alert settings";
    if (!dryRun) await step(title, client.PATCH("/alerts/settings", { body: routes.alerts }));
    show(heading("~", title), alerts);
  }
  for (const item of pruned) {
    const params = { id: item.id };
    if (!dryRun) await step(label(item), client.DELETE(`/${item.kind}/{id}`, { params }));
    print(heading("-", label(item)));
  }

  const created = changes.filter((change) => !change.stored).length;
  const counts = [created, changes.length - created + Math.sign(alerts.length), pruned.length];
  print(summary(counts, dryRun));
  if (!prune && extras.length > 0)
    print(safeLine(`Not in the file, and kept without --prune: ${extras.map(label).join(", ")}`));
  if (dryRun && counts.some(Boolean)) process.exitCode = EXIT_ON_DRIFT;
}
