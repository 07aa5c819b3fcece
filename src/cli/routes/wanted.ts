import { Script } from "node:vm";
import { authMisfit, configMisfit } from "../../model/schemas/destination-fit";
import {
  DEFAULT_DESTINATION_CONFIG,
  DESTINATION_AUTH_SCHEMAS,
} from "../../model/schemas/destinations";
import { rulesSchema } from "../../model/schemas/rules";
import { DEFAULT_SOURCE_CONFIG, SOURCE_AUTH_SCHEMAS } from "../../model/schemas/sources";
import { codeInput } from "../../model/schemas/transformations";
import { type DestinationAuth, REDACTED } from "../../model/settings";
import type { SourceAuth } from "../../model/source-auth";
import type { JsonObject } from "../../model/syntax/json";
import { checkSecret, misfitSettings, secretOf } from "../../providers/auth";
import { readText, unixLines } from "../input";
import type { Path, RouteDocument } from "./document";
import {
  ALERTS_SOURCE_NAME,
  defaultConnectionName,
  itemKey,
  type Kind,
  label,
  type WantedItem,
  withoutNulls,
} from "./items";
import type {
  ConnectionEntry,
  DestinationEntry,
  RouteFile,
  SourceEntry,
  TransformationEntry,
} from "./schema";

function checkSourceAuth(document: RouteDocument, at: Path, auth: SourceAuth): void {
  const problem = secretOf(auth) === REDACTED ? null : checkSecret(auth);
  if (problem) document.report(at, problem);
  for (const misfit of misfitSettings(auth)) document.report([...at, misfit.key], misfit.problem);
}

function sourceFields(document: RouteDocument, path: Path, entry: SourceEntry): object {
  const type = entry.type ?? "WEBHOOK";
  const provider = type === "WEBHOOK" ? undefined : type;
  const {
    auth_type = provider ? "PROVIDER_SIGNATURE" : null,
    auth: given,
    ...rest
  } = entry.config ?? {};
  const at = [...path, "config", "auth"];
  const signed = auth_type === "PROVIDER_SIGNATURE";
  const auth =
    auth_type &&
    document.check(at, SOURCE_AUTH_SCHEMAS[auth_type], {
      ...(signed && { provider }),
      ...withoutNulls(given),
    });

  if (entry.name === ALERTS_SOURCE_NAME)
    document.report([...path, "name"], "is built in; connections can use it without an entry");
  if (!auth_type && given)
    document.report(at, "needs an auth_type, or a provider as the source's type");
  if (provider && given?.provider && given.provider !== provider)
    document.report([...at, "provider"], `must be ${provider}, like type`);
  if (auth) checkSourceAuth(document, at, { type: auth_type, ...auth } as SourceAuth);
  return { type, config: { ...DEFAULT_SOURCE_CONFIG, ...withoutNulls(rest), auth_type, auth } };
}

function destinationFields(document: RouteDocument, path: Path, entry: DestinationEntry): object {
  const type = entry.type ?? "HTTP";
  const { auth_type = null, auth: given, method, ...rest } = entry.config ?? {};
  const { header_value, ...credentials } = given ?? {};
  const at = [...path, "config", "auth"];
  const fields = { ...withoutNulls({ value: header_value }), ...withoutNulls(credentials) };
  const auth = auth_type && document.check(at, DESTINATION_AUTH_SCHEMAS[auth_type], fields);

  if (!auth_type && given) document.report(at, "needs an auth_type");
  if (method && rest.http_method && method !== rest.http_method)
    document.report([...path, "config", "method"], "differs from http_method; give only one");
  if (header_value && credentials.value && header_value !== credentials.value)
    document.report([...at, "header_value"], "differs from value; give only one");
  const config = {
    ...DEFAULT_DESTINATION_CONFIG,
    http_method: method ?? null,
    ...withoutNulls(rest),
  };
  const misfit =
    configMisfit({ type, config }) ??
    (auth && authMisfit({ type, config }, { type: auth_type, ...auth } as DestinationAuth));
  if (misfit) document.report([...path, "config", misfit.key], misfit.problem);
  return { type, config: { ...config, auth_type, auth } };
}

/** Compiles the script without running it. */
function syntaxProblem(code: string): string | undefined {
  try {
    new Script(code, { filename: "script" });
    return undefined;
  } catch (error) {
    const { message, stack = "" } = error as Error;
    return `line ${/^script:(\d+)/.exec(stack)?.[1] ?? 1} of the script does not parse: ${message}`;
  }
}

async function transformationFields(
  document: RouteDocument,
  path: Path,
  entry: TransformationEntry,
): Promise<object> {
  const at = [...path, entry.file ? "file" : "code"];
  try {
    const code = unixLines(
      entry.code ?? (await readText(document.resolveFile(at, entry.file ?? ""))),
    );
    const problem = document.check(at, codeInput, code) && syntaxProblem(code);
    if (problem) document.report(at, problem);
    return { code, env: entry.env ?? {} };
  } catch (error) {
    document.report(at, (error as Error).message);
    return {};
  }
}

function connectionFields(
  document: RouteDocument,
  path: Path,
  { source, destination, rules }: ConnectionEntry,
): object {
  const asStored = (rules ?? []).map((rule) =>
    rule.type === "transform" ? { type: rule.type, transformation_id: "-" } : rule,
  );
  document.check([...path, "rules"], rulesSchema, asStored);
  return { source, destination, rules: rules ?? [] };
}

/**
 * What the file asks for. Whatever the API would refuse in an entry is reported on the document.
 */
export async function readWanted(document: RouteDocument, file: RouteFile): Promise<WantedItem[]> {
  const items = new Map<string, WantedItem>();
  async function add<Entry extends { name: string; description?: string | null }>(
    kind: Kind,
    entries: Entry[] | null | undefined,
    fieldsOf: (document: RouteDocument, path: Path, entry: Entry) => object,
  ): Promise<void> {
    for (const [index, entry] of (entries ?? []).entries()) {
      const path = [kind, index];
      const fields = {
        description: entry.description ?? null,
        ...(await fieldsOf(document, path, entry)),
      } as JsonObject;
      const item = { kind, name: entry.name, fields, path };
      if (items.has(itemKey(item)))
        document.report([...path, "name"], `the ${label(item)} is there twice`);
      items.set(itemKey(item), item);
    }
  }
  const connections = file.connections?.map((entry) => ({
    name: defaultConnectionName(entry.source, entry.destination),
    ...entry,
  }));
  await add("sources", file.sources, sourceFields);
  await add("destinations", file.destinations, destinationFields);
  await add("transformations", file.transformations, transformationFields);
  await add("connections", connections, connectionFields);
  return [...items.values()];
}
