// Turns Hookdeck's records into a routes file. Each setting is carried over with its meaning, or
// the report names it. No secret is written: each becomes a variable.

import { nameInput } from "../../model/schemas/resource";
import { isJsonObject } from "../../model/syntax/json";
import { ALERTS_SOURCE_NAME } from "../routes/items";
import { escapeReferences } from "../routes/references";
import { convertDestination, fairRuleOf } from "./destinations";
import type { Connection, Page, Settings } from "./hookdeck-api";
import { Report, type Subject, Variable } from "./report";
import { checked, convertRules, UnsupportedRule } from "./rules";
import { convertSource } from "./sources";
import { convertTransformation } from "./transformations";

interface Named {
  id: string;
  name: string;
  description?: string | null;
}

/** The entries of one kind. Each record gets one, under a name that is valid and free here. */
class Entries {
  readonly list: Settings[] = [];
  readonly #names = new Map<string, string | null>();
  readonly #taken: Set<string>;

  constructor(
    private readonly kind: string,
    private readonly report: Report,
    reserved: string[] = [],
  ) {
    this.#taken = new Set(reserved);
  }

  /** The entry's name; null if `convert` gave none. */
  add(record: Named, convert: (subject: Subject) => Settings | null): string | null {
    const known = this.#names.get(record.id);
    if (known !== undefined) return known;
    const isFree = (name: string): boolean =>
      !this.#taken.has(name.toLowerCase()) && nameInput.safeParse(name).success;
    let name = record.name.trim();
    const stem = name.replace(/\p{C}/gu, "").slice(0, 190);
    for (let suffix = 2; !isFree(name); suffix++) name = `${stem}-${suffix}`;
    const subject = this.report.about(this.kind, name);
    const fields = convert(subject);
    this.#names.set(record.id, fields && name);
    if (!fields) return null;
    if (name !== record.name) subject.note(`it was named ${record.name}.`);
    this.#taken.add(name.toLowerCase());
    this.list.push({ name, description: record.description || undefined, ...fields });
    return name;
  }
}

export function convert(pages: Page[]): { routes: Settings; report: Report } {
  const report = new Report();
  const sources = new Entries("source", report, [ALERTS_SOURCE_NAME]);
  const destinations = new Entries("destination", report);
  const transformations = new Entries("transformation", report, ["run"]);
  const connections = new Entries("connection", report);
  const fairRules = new Map<string, Settings | undefined>();

  const scriptNames = new Map<string, string | null>();
  for (const record of pages.flatMap((page) => page.transformations)) {
    const name = transformations.add(record, (subject) => convertTransformation(record, subject));
    scriptNames.set(record.id, name);
  }
  const scriptName = (id: string): string => {
    const name = scriptNames.get(id);
    if (name) return name;
    throw new Error(`The transformation ${id} is missing. Add the answer of GET /transformations.`);
  };

  const fieldsOf = (record: Connection, subject: Subject): Settings | null => {
    const leaveOut = (reason: string): null => {
      subject.note(`left out, because ${reason}.`);
      return null;
    };
    // A routes file cannot say that something is disabled.
    if (record.disabled_at) return leaveOut("it is disabled");
    for (const end of ["source", "destination"] as const)
      if (record[end].disabled_at) return leaveOut(`its ${end} is disabled`);
    try {
      const rules = convertRules(record, subject, scriptName);
      const destination = destinations.add(record.destination, (about) => {
        fairRules.set(record.destination.id, fairRuleOf(record.destination, about));
        return convertDestination(record.destination, about, report);
      });
      if (!destination) return leaveOut(`there are no ${record.destination.type} destinations`);
      const fair = fairRules.get(record.destination.id);
      if (fair) rules.push(checked(fair));
      const source = sources.add(record.source, (about) => convertSource(record.source, about));
      if (record.paused_at) subject.note("it is paused. Pause it again after `fasthook apply`.");
      return { source, destination, rules };
    } catch (error) {
      if (error instanceof UnsupportedRule) return leaveOut(error.message);
      throw error;
    }
  };
  for (const record of pages.flatMap((page) => page.connections)) {
    const name = record.name || `${record.source.name}-to-${record.destination.name}`;
    connections.add({ ...record, name }, (subject) => fieldsOf(record, subject));
  }

  const routes = {
    sources: sources.list.map(written),
    destinations: destinations.list.map(written),
    // Variables are not filled in within code.
    transformations: transformations.list.map(({ code, ...rest }) => ({ ...written(rest), code })),
    connections: connections.list.map(written),
  };
  return { routes, report };
}

/** As a routes file spells it. Unset settings are dropped, but null in a filter is a value. */
function written(entry: Settings): Settings {
  const spell = (value: unknown, keepsNull: boolean): unknown => {
    if (value instanceof Variable) return `${escapeReferences(value.prefix)}\${${value.name}}`;
    if (typeof value === "string") return escapeReferences(value);
    if (Array.isArray(value)) return value.map((item) => spell(item, keepsNull));
    if (!isJsonObject(value)) return value;
    const isSet = ([key, item]: [string, unknown]): boolean =>
      item !== undefined && (item !== null || keepsNull || key === "auth_type");
    return Object.fromEntries(
      Object.entries(value)
        .filter(isSet)
        .map(([key, item]) => [escapeReferences(key), spell(item, keepsNull || key === "rules")]),
    );
  };
  return spell(entry, false) as Settings;
}
