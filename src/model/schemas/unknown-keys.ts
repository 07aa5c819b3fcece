// Advice for a key that a schema does not know: where it belongs, if it belongs anywhere.
import type { z } from "zod";

/** Stands in a schema for a field that a record shows and that no call can set. */
export const READ_ONLY = "Read-only; ignored, so that a record can be sent back";

/** Other gateways' names for our keys, as `spelling` gives them. */
const SYNONYMS = new Map([
  ["verification", "authtype"],
  ["authmethod", "authtype"],
  ["clipath", "path"],
]);

const spelling = (key: string): string => key.toLowerCase().replace(/[_-]/g, "");

/** The keys that can be set, if `schema` is an object or wraps one. */
export function settableKeys(schema: z.ZodType): [string, z.ZodType][] {
  if ("innerType" in schema.def) return settableKeys(schema.def.innerType as z.ZodType);
  const fields = Object.entries<z.ZodType>((schema as z.ZodObject).shape ?? {});
  return fields.filter(([, field]) => field.description !== READ_ONLY);
}

/** The outermost path in `schema` that ends in `key`, whatever its letter case. */
export function placeOf(schema: z.ZodType, key: string): string | undefined {
  const wanted = SYNONYMS.get(spelling(key)) ?? spelling(key);
  const queue: [prefix: string, z.ZodType][] = [["", schema]];
  for (const [prefix, object] of queue) {
    for (const [name, field] of settableKeys(object)) {
      if (spelling(name) === wanted) return prefix + name;
      queue.push([`${prefix}${name}.`, field]);
    }
  }
}
