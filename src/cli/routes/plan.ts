import { isDeepStrictEqual } from "node:util";
import type { RoutesCheck } from "../../model/schemas/routes-check";
import { REDACTED } from "../../model/settings";
import type { JsonObject } from "../../model/syntax/json";
import { WAITING_STATUSES } from "../../model/vocabulary";
import { ApiError, type Client } from "../client";
import { warn } from "../terminal/output";
import { type Difference, differences } from "./diff";
import type { RouteDocument } from "./document";
import {
  ALERTS_SOURCE_NAME,
  type Item,
  itemKey,
  type Kind,
  keyOf,
  label,
  type StoredItem,
  secretsOf,
  type WantedItem,
} from "./items";
import type { RuleEntry } from "./schema";

export interface Change {
  item: WantedItem;
  /** Absent for an item that is to be created. */
  stored?: StoredItem;
  differences: Difference[];
}

export interface Plan {
  changes: Change[];
  /** On the instance but not in the file; each before the ones it refers to. */
  extras: StoredItem[];
}

type Pair = Omit<Change, "differences">;

const rulesOf = ({ fields }: WantedItem): RuleEntry[] => (fields.rules ?? []) as RuleEntry[];

function checkConnection(
  document: RouteDocument,
  { item, stored }: Pair,
  known: Set<string>,
): void {
  const { path, fields } = item;
  const refer = (kind: Kind, name: unknown, ...at: PropertyKey[]): void => {
    if (known.has(keyOf(kind, `${name}`))) return;
    document.report(
      [...path, ...at],
      `there is no ${label({ kind, name: `"${name}"` })} in this file`,
    );
  };
  refer("sources", fields.source, "source");
  refer("destinations", fields.destination, "destination");
  for (const [index, rule] of rulesOf(item).entries()) {
    if (rule.type === "transform")
      refer("transformations", rule.transformation, "rules", index, "transformation");
  }
  if (stored && stored.fields.destination !== fields.destination) {
    const message =
      `cannot change from "${stored.fields.destination}"; ` +
      "give the connection a new name, and --prune the old one";
    document.report([...path, "destination"], message);
  }
}

/** What a stored secret was given for. The API hands a credential to no other scheme or host. */
function purposeOf({ kind, fields }: Item): unknown[] {
  const { auth_type, auth, url } = (fields.config ?? {}) as {
    auth_type?: string;
    auth?: JsonObject;
    url?: string;
  };
  if (kind === "sources") return [auth_type, auth?.provider];
  return [auth_type, fields.type, url && new URL(url).origin, auth?.auth_server];
}

/** A secret that the file leaves out, such as one that a provider's handshake brought, stays. */
function keepStoredSecrets(document: RouteDocument, { item, stored }: Pair): void {
  const wanted = secretsOf(item);
  const held =
    stored && isDeepStrictEqual(purposeOf(item), purposeOf(stored))
      ? secretsOf(stored).secretKeys
      : [];
  if (item.kind === "sources") for (const key of held) wanted.values[key] ??= REDACTED;
  for (const key of wanted.secretKeys) {
    if (wanted.values[key] !== REDACTED || held.includes(key)) continue;
    document.report(
      [...item.path, ...wanted.path, key],
      "its variable is not set, and no stored secret fits this type and host",
    );
  }
}

/**
 * Secrets are never read back, so the instance does the comparing. Null if this key may not ask.
 */
async function askInstance(client: Client, pairs: Pair[]): Promise<RoutesCheck | null> {
  const secrets = pairs.flatMap(({ item, stored }) => {
    const { values, secretKeys } = secretsOf(item);
    const given = secretKeys
      .filter((key) => values[key] !== REDACTED)
      .map((key) => ({ key, value: `${values[key]}` }));
    return stored && given.length > 0 ? [{ id: stored.id, values: given }] : [];
  });
  try {
    return await client.POST("/routes/check", { body: { secrets } });
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 403)) throw error;
    warn("This key lacks the control:write scope, so secrets were not compared.");
    return null;
  }
}

function checkWindows(document: RouteDocument, item: WantedItem, longest: number): void {
  for (const [index, rule] of rulesOf(item).entries()) {
    if (rule.type !== "deduplicate" || rule.window <= longest) continue;
    document.report(
      [...item.path, "rules", index, "window"],
      `may be ${longest} at most; MAX_DEDUP_WINDOW_MS raises that`,
    );
  }
}

async function checkDrained(
  document: RouteDocument,
  client: Client,
  connection: StoredItem,
): Promise<void> {
  const { count } = await client.GET("/events/count", {
    query: { connection_id: connection.id, status: WAITING_STATUSES.join() },
  });
  if (count === 0) return;
  const advice = `Let them finish, or run: fasthook connections delete ${connection.id} --force`;
  document.report(
    ["connections"],
    `--prune would delete the ${label(connection)}, which has ${count} waiting events. ${advice}`,
  );
}

/**
 * Compares the file with the instance, and throws every problem of the document before anything is
 * changed.
 */
export async function makePlan(
  client: Client,
  document: RouteDocument,
  wanted: WantedItem[],
  all: StoredItem[],
  prune: boolean,
): Promise<Plan> {
  const storedByKey = new Map(all.map((stored) => [itemKey(stored), stored]));
  const pairs = wanted.map((item) => ({ item, stored: storedByKey.get(itemKey(item)) }));
  const declared = new Set([keyOf("sources", ALERTS_SOURCE_NAME), ...wanted.map(itemKey)]);
  const extras = all.filter((stored) => !declared.has(itemKey(stored))).reverse();
  // Without --prune, a file may also use what another file manages.
  const known = prune ? declared : new Set([...declared, ...storedByKey.keys()]);

  const lookalikes = new Set(extras.map((extra) => itemKey(extra).normalize()));
  for (const pair of pairs) {
    if (!pair.stored && lookalikes.has(itemKey(pair.item).normalize())) {
      document.report(
        [...pair.item.path, "name"],
        "encodes its accents unlike the stored name; copy that from `fasthook export`",
      );
    }
    if (pair.item.kind === "connections") checkConnection(document, pair, known);
    else keepStoredSecrets(document, pair);
  }
  const answer = await askInstance(client, pairs);
  if (answer) for (const item of wanted) checkWindows(document, item, answer.max_dedup_window);
  if (prune)
    for (const extra of extras)
      if (extra.kind === "connections") await checkDrained(document, client, extra);
  document.throwProblems();

  const changedSecrets = new Map(answer?.changed.map(({ id, keys }) => [id, keys]));
  const changes = pairs
    .map(({ item, stored }) => ({
      item,
      stored,
      differences: differences(item, stored, changedSecrets.get(stored?.id ?? "") ?? []),
    }))
    .filter((change) => !change.stored || change.differences.length > 0);
  return { changes, extras };
}
