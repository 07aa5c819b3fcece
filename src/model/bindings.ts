// The queues, buckets and Workers that destinations may name. They are the ones that the variable
// DESTINATION_BINDINGS lists with their types, which `--bind` writes.
import { isJsonObject, readJson } from "./syntax/json";

/** For each type of destination: the word that `--bind` uses, and a method of such a binding. */
const BINDING_TYPES = {
  QUEUE: { word: "queue", method: "send", example: "my-queue" },
  R2: { word: "r2", method: "put", example: "my-bucket" },
  SERVICE: { word: "service", method: "fetch", example: "my-worker" },
} as const;

export type BoundType = keyof typeof BINDING_TYPES;
export const BOUND_TYPES = Object.keys(BINDING_TYPES) as BoundType[];
export const isBoundType = (type: string): type is BoundType => Object.hasOwn(BINDING_TYPES, type);

/** Those of the gateway's own bindings that are of one of these types. */
const OWN_BINDINGS = ["WORK", "BUCKET", "ASSETS"];

/** Why a destination of this type cannot use the binding, or null if it can. */
export function bindingProblem(env: object, type: BoundType, name: string): string | null {
  const { word, method, example } = BINDING_TYPES[type];
  const advice = (as: string): string =>
    `Add one with: fasthook deploy <tenant> --bind ${word}:${as}=${example} (or serve --bind)`;
  if (OWN_BINDINGS.includes(name)) return `${name} is the gateway's own binding. ${advice("NAME")}`;
  const variable: unknown = Reflect.get(env, "DESTINATION_BINDINGS");
  // Wrangler also takes a table as a variable.
  const listed = typeof variable === "string" ? readJson(variable) : variable;
  const listedAs = isJsonObject(listed) && Object.hasOwn(listed, name) ? listed[name] : undefined;
  const binding: unknown = listedAs && Reflect.get(env, name);
  if (!binding) return `The gateway has no binding named ${name}. ${advice(name)}`;
  const fits = listedAs === word && typeof Reflect.get(Object(binding), method) === "function";
  return fits ? null : `${name} is not a binding of type ${word}. ${advice("NAME")}`;
}
