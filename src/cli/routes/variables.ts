// Fills in a routes file's variables. A variable is text, so that a secret of digits stays one. It
// becomes a number or a boolean where the schema wants one, or where the reference says so.

import { SECRET_KEYS } from "../../model/schemas/resource";
import { REDACTED } from "../../model/settings";
import { isJsonObject, type Json, type JsonObject, parseJson } from "../../model/syntax/json";
import type { Path, RouteDocument } from "./document";
import { type Filled, fill } from "./references";
import { type RouteFile, routeFileSchema } from "./schema";

const MAX_DEPTH = 200;
const SYNTAX = { number: /^-?(0|[1-9]\d*)(\.\d+)?$/, boolean: /^(true|false)$/ };
const SYNTAX_NAMES = { number: "a number", boolean: "true or false" };

const isScript = ([kind, , field]: Path): boolean => kind === "transformations" && field === "code";
const isSecret = ([kind, , field, auth, key]: Path): boolean =>
  kind === "transformations" ? field === "env" : auth === "auth" && SECRET_KEYS.has(key as string);
/** There, 5 and "5" are both valid and match different webhooks. */
const isBodyPattern = ([kind, , field, , part]: Path): boolean =>
  kind === "connections" && field === "rules" && part === "body";

export interface Expansion {
  routes: RouteFile;
  /** Each text that took in a variable, with how the file wrote it. A diff shows the latter. */
  templates: Map<string, string>;
}

class Expander {
  readonly templates = new Map<string, string>();
  /** By path, the variable that a text came from in full, and that gave no type. */
  readonly #untyped = new Map<string, string>();

  constructor(
    private readonly document: RouteDocument,
    private readonly keepSecrets: boolean,
  ) {}

  expand(value: Json, path: Path): Json {
    if (path.length > MAX_DEPTH)
      throw new Error(`The routes nest over ${MAX_DEPTH} levels deep, or an alias has itself.`);
    if (typeof value === "string") return isScript(path) ? value : this.#scalar(value, path);
    if (typeof value === "bigint")
      return Number.isSafeInteger(Number(value)) ? Number(value) : value;
    if (typeof value === "number" && !Number.isFinite(value))
      this.document.report(path, "must be a finite number");
    if (Array.isArray(value)) return value.map((item, at) => this.expand(item, [...path, at]));
    if (!isJsonObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        this.#text(key, fill(key), [...path, key]),
        this.expand(item, [...path, key]),
      ]),
    );
  }

  /** Converts each untyped variable that stands where the schema wants a number or a boolean. */
  convertForSchema(data: Json): void {
    if (this.#untyped.size === 0) return;
    for (const issue of routeFileSchema.safeParse(data).error?.issues ?? []) {
      const name = this.#untyped.get(JSON.stringify(issue.path));
      const expected = issue.code === "invalid_type" && issue.expected;
      const type = (["number", "boolean"] as const).find((one) => one === expected);
      if (!name || !type) continue;
      const steps = issue.path as string[];
      const parent = steps
        .slice(0, -1)
        .reduce((node, step) => node[step] as JsonObject, data as JsonObject);
      const key = steps.at(-1) as string;
      // `${LIMIT:-}` leaves the setting unset.
      parent[key] = parent[key] === "" ? null : this.#convert(`${parent[key]}`, name, type, steps);
    }
  }

  #convert(text: string, name: string, type: "number" | "boolean", path: Path): Json {
    const plain = text.trim().toLowerCase();
    if (SYNTAX[type].test(plain)) return parseJson(plain);
    this.document.report(path, `the variable ${name} must be ${SYNTAX_NAMES[type]}`);
    return text;
  }

  #scalar(template: string, path: Path): Json {
    const filled = fill(template);
    if (filled.unset.length > 0 && this.keepSecrets && isSecret(path)) return REDACTED;
    const text = this.#text(template, filled, path);
    if (text === REDACTED && path[0] !== "connections" && path[0] !== "tests") {
      const advice = `write \${NAME} and set that variable`;
      this.document.report(path, `${REDACTED} is a placeholder, not the secret; ${advice}`);
    }
    if (!filled.whole || filled.unset.some(({ hasDefault }) => !hasDefault)) return text;
    const { name, type } = filled.whole;
    if (type) return type === "text" ? text : this.#convert(text, name, type, path);
    this.#untyped.set(JSON.stringify(path), name);
    const [lookalike] = Object.entries(SYNTAX).find(([, syntax]) => syntax.test(text)) ?? [];
    if (lookalike && isBodyPattern(path)) {
      const choice = `\${${name}:${lookalike}} or \${${name}:text}`;
      this.document.report(path, `a filter tells a ${lookalike} from text, so write ${choice}`);
    }
    return text;
  }

  #text(template: string, filled: Filled, path: Path): string {
    if (filled.isMalformed) {
      const forms = `\${NAME}, \${NAME:-default} or, as a whole value, \${NAME:number}`;
      this.document.report(path, `write a variable as ${forms}, and a literal \${ as $\${`);
    }
    const hint = isSecret(path) ? "; set it, or pass --keep-secrets to keep the stored value" : "";
    for (const { name, hasDefault } of filled.unset)
      if (!hasDefault) this.document.report(path, `the variable ${name} is not set${hint}`);
    if (filled.usesEnvironment) this.templates.set(filled.text, template);
    return filled.text;
  }
}

/**
 * Fills in and checks `data`, the part of the document that the command needs. With `keepSecrets`,
 * a secret whose variable is unset stands for the stored one. Throws the document's problems.
 */
export function readRoutes(
  document: RouteDocument,
  data: JsonObject,
  keepSecrets: boolean,
): Expansion {
  const expander = new Expander(document, keepSecrets);
  const expanded = expander.expand(data, []);
  document.throwProblems();
  expander.convertForSchema(expanded);
  document.throwProblems();
  const routes = document.check([], routeFileSchema, expanded);
  document.throwProblems();
  return { routes: routes as RouteFile, templates: expander.templates };
}
