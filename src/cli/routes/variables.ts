import { isJsonObject, type Json } from "../../model/json";
import { SECRET_KEYS } from "../../model/resource";
import { REDACTED } from "../../model/settings";
import type { Path, RouteDocument } from "./document";

const REFERENCE = /\$\$\{|\$\{([A-Za-z_]\w*)\}|\$\{/g;
const MAX_DEPTH = 200;

const isScript = ([kind, , field]: Path): boolean => kind === "transformations" && field === "code";
const isSecret = ([kind, , field, auth, key]: Path): boolean =>
  kind === "transformations" ? field === "env" : auth === "auth" && SECRET_KEYS.has(key as string);

/** Text as a route file must spell it. */
export const escapeReferences = (text: string): string => text.replaceAll("${", () => "$${");

export interface Expansion {
  data: Json;
  /** Each text that took in a variable, with how the file wrote it. A diff shows only the latter. */
  templates: Map<string, string>;
}

/** Fills in each `${NAME}`. With `keepSecrets`, a secret whose variable is unset stands for the stored one. */
export function expandVariables(document: RouteDocument, keepSecrets: boolean): Expansion {
  const templates = new Map<string, string>();

  function expandText(text: string, path: Path): string {
    const unset: string[] = [];
    let filled = false;
    const expanded = text.replace(REFERENCE, (match, name?: string) => {
      if (match === "$${") return "${";
      if (!name) document.report(path, `write a variable as \${NAME}, or a literal \${ as $\${`);
      const value = name && Object.hasOwn(process.env, name) ? process.env[name] : undefined;
      if (name && !value) unset.push(name);
      filled = true;
      return value ?? "";
    });
    if (unset.length > 0 && keepSecrets && isSecret(path)) return REDACTED;
    const hint = isSecret(path) ? "; set it, or pass --keep-secrets to keep the stored value" : "";
    for (const name of unset) document.report(path, `the variable ${name} is not set${hint}`);
    if (expanded === REDACTED && path[0] !== "connections") {
      document.report(
        path,
        `${REDACTED} is a placeholder, not the secret; write \${NAME} and set that variable`,
      );
    }
    if (filled) templates.set(expanded, text);
    return expanded;
  }

  function expand(value: Json, path: Path): Json {
    if (path.length > MAX_DEPTH)
      throw new Error(
        `${document.file} nests over ${MAX_DEPTH} levels deep, or an alias contains itself.`,
      );
    if (typeof value === "string") return isScript(path) ? value : expandText(value, path);
    if (typeof value === "bigint")
      return Number.isSafeInteger(Number(value)) ? Number(value) : value;
    if (typeof value === "number" && !Number.isFinite(value))
      document.report(path, "must be a finite number");
    if (Array.isArray(value)) return value.map((item, index) => expand(item, [...path, index]));
    if (!isJsonObject(value)) return value;
    for (const key of Object.keys(value))
      if (/\$\{\w+\}/.test(key)) document.report([...path, key], "a variable cannot be a key");
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, expand(item, [...path, key])]),
    );
  }

  return { data: expand(document.data, []), templates };
}
