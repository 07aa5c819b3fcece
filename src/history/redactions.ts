// What a caller may not read of history. The admin key reads everything. Other callers read a
// source's requests without the fields that it redacts, and none of the text made from them (a
// script's output and logs, a reply, a delivery's URL), where those fields may be in any form. A
// caller that may only observe reads no payload and no such text of any source.
import type { Env } from "../env";
import type { Identity } from "../model/schemas/keys";
import { SEARCH_KEYS } from "../model/schemas/recovery";
import { REDACTED } from "../model/settings";
import type { FieldPath } from "../model/syntax/field-path";
import { isJsonObject, type JsonObject } from "../model/syntax/json";
import { redactedFields } from "../store/settings/redacted-fields";

export type PayloadAccess = "whole" | "redacted" | "none";

export const payloadAccessOf = ({ admin, scopes }: Identity): PayloadAccess =>
  admin ? "whole" : scopes.includes("control:read") ? "redacted" : "none";

/** By the prefix of a record's id: its fields that can hold text made from a payload. */
const DERIVED_FIELDS: Record<string, string[]> = {
  evt: ["failure_message"],
  att: ["body", "failure_message", "requested_url"],
  exe: ["error", "logs"],
};

/** Fields that hold a sender's or a caller's JSON, in which nothing is a record of ours. */
const FOREIGN_FIELDS = ["data", "input", "output", "filter"];

function* objectsIn(value: unknown): Generator<JsonObject> {
  if (Array.isArray(value)) for (const item of value) yield* objectsIn(item);
  if (!isJsonObject(value)) return;
  yield value;
  for (const [name, field] of Object.entries(value))
    if (!FOREIGN_FIELDS.includes(name)) yield* objectsIn(field);
}

function derivedFieldsOf(record: JsonObject): string[] {
  // A `fair` rule's key is made of payload fields.
  if ("key" in record && "connection_id" in record) return ["key"];
  const fields = DERIVED_FIELDS[`${record.id}`.slice(0, 3)] ?? [];
  return fields.filter((name) => record[name]);
}

const searchKeysOf = ({ filter }: JsonObject): string[] =>
  isJsonObject(filter) ? SEARCH_KEYS.filter((key) => key in filter) : [];

export class Redactions {
  private constructor(
    private readonly access: PayloadAccess,
    /** By the id of a source that redacts, and of each of its connections. */
    private readonly paths: Map<string, FieldPath[]>,
  ) {}

  static async open(env: Env, access: PayloadAccess): Promise<Redactions> {
    return new Redactions(access, access === "redacted" ? await redactedFields(env.DB) : new Map());
  }

  /** `owner` is a source or a connection. */
  pathsOf(owner: string): FieldPath[] {
    return this.paths.get(owner) ?? [];
  }

  hidesDerived(owner: string): boolean {
    return this.access === "none" || this.paths.has(owner);
  }

  /** Hides the derived text of every record in an answer of the API, in place. */
  static async applyTo(env: Env, access: PayloadAccess, answer: unknown): Promise<void> {
    if (access === "whole") return;
    const records = [...objectsIn(answer)].filter(
      (record) => derivedFieldsOf(record).length + searchKeysOf(record).length > 0,
    );
    if (records.length === 0) return;
    const redactions = await Redactions.open(env, access);
    for (const record of records) redactions.#hideIn(record);
  }

  #hideIn(record: JsonObject): void {
    if (this.hidesDerived(`${record.connection_id}`)) {
      for (const name of derivedFieldsOf(record))
        record[name] = Array.isArray(record[name]) ? [] : REDACTED;
    }
    // A bulk operation may have searched for a hidden value.
    if (this.access === "none" || this.paths.size > 0)
      for (const key of searchKeysOf(record)) (record.filter as JsonObject)[key] = REDACTED;
  }
}
