// A setting as the audit log compares it.
import type { Env } from "../../env";
import { Refusal } from "../../model/refusal";
import type { NewAuditEntry } from "../../model/schemas/audit";
import { SECRET_KEYS } from "../../model/schemas/resource";
import { unsealOrNull } from "../../store/sealing";
import type { NamedRow } from "../../store/settings/kinds";
import { type Fields, loggedFields, type Snapshot } from "../audit/changes";
import { actorOf } from "../auth/identify";
import type { Context } from "../route";

type SealedRow = NamedRow & { auth?: string | null; env?: string | null };

function secretsOf(env: Env, row: SealedRow): Fields {
  const fieldsOf = (sealed: string | null = null): [string, unknown][] =>
    Object.entries(unsealOrNull<Fields>(env, sealed) ?? {});
  return Object.fromEntries([
    ...fieldsOf(row.auth).flatMap(([key, value]) =>
      SECRET_KEYS.has(key) ? [[`config.auth.${key}`, value]] : [],
    ),
    ...fieldsOf(row.env).map(([name, value]) => [`env.${name}`, value]),
  ]);
}

export function snapshotOf<Row extends SealedRow>(
  env: Env,
  row: Row,
  show: (row: Row) => object,
): Snapshot {
  try {
    return { shown: show(row), secrets: secretsOf(env, row) };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // A record whose encryption key is lost can still be replaced or deleted.
    const secrets = { ["auth" in row ? "config.auth" : "env"]: row.auth ?? row.env };
    return { shown: show({ ...row, auth: null, env: null }), secrets };
  }
}

export const deletionEntry = (
  { caller }: Context,
  noun: string,
  id: string,
  snapshot: Snapshot,
): NewAuditEntry => ({
  actor: actorOf(caller),
  action: `${noun}.deleted`,
  resource_id: id,
  before: loggedFields(snapshot),
});
