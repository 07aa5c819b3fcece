import { EVERY_ITEM, type PathStep } from "../model/field-path";
import { isJsonObject } from "../model/json";

export const isIndex = (key: string): boolean => /^\d+$/.test(key);

/** An object's own field or an array's item; undefined if there is none. */
export function childOf(value: unknown, key: string): unknown {
  if (Array.isArray(value)) return isIndex(key) ? value[Number(key)] : undefined;
  return isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

/** What the steps lead to; undefined if nothing. `[*]` gives an array in which each item keeps its place. */
export function readField(value: unknown, steps: PathStep[], from = 0): unknown {
  const step = steps[from];
  if (step === undefined) return value;
  if (step !== EVERY_ITEM) return readField(childOf(value, step), steps, from + 1);
  if (!Array.isArray(value)) return undefined;
  const items = value.map((item) => readField(item, steps, from + 1));
  return items.some((item) => item !== undefined) ? items : undefined;
}

/** A copy in which whatever the steps lead to is undefined. */
export function withoutField(value: unknown, steps: PathStep[], from = 0): unknown {
  const step = steps[from];
  if (step === undefined) return undefined;
  const strip = (child: unknown): unknown => withoutField(child, steps, from + 1);
  if (step === EVERY_ITEM) {
    return Array.isArray(value) ? value.map(strip).filter((item) => item !== undefined) : value;
  }
  const child = childOf(value, step);
  if (child === undefined) return value;
  if (Array.isArray(value)) return value.with(Number(step), strip(child));
  return { ...(value as object), [step]: strip(child) };
}
