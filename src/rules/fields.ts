import { EVERY_ITEM, type PathStep } from "../model/syntax/field-path";
import { isJsonObject } from "../model/syntax/json";
import type { Place } from "./reading";

export const isIndex = (key: string): boolean => /^\d+$/.test(key);

/** An object's own field or an array's item; undefined if there is none. */
export function childOf(value: unknown, key: string): unknown {
  if (Array.isArray(value)) return isIndex(key) ? value[Number(key)] : undefined;
  return isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}

const opened = (place: Place): Place => place.reading.open?.(place.value) ?? place;

/**
 * What the steps lead to; undefined if nothing. `[*]` gives an array in which each item keeps its
 * place.
 */
export function readField(place: Place, steps: PathStep[], from = 0): unknown {
  const step = steps[from];
  if (step === undefined) return place.value;
  const { value, reading } = opened(place);
  const read = (child: unknown): unknown => readField({ value: child, reading }, steps, from + 1);
  if (step !== EVERY_ITEM) return read(childOf(value, step));
  if (!Array.isArray(value)) return undefined;
  const items = value.map(read);
  return items.some((item) => item !== undefined) ? items : undefined;
}

/** A copy in which whatever the steps lead to is undefined. */
export function withoutField(place: Place, steps: PathStep[], from = 0): unknown {
  const step = steps[from];
  if (step === undefined) return undefined;
  const { value, reading } = opened(place);
  const strip = (child: unknown): unknown =>
    withoutField({ value: child, reading }, steps, from + 1);
  if (step === EVERY_ITEM) {
    if (!Array.isArray(value)) return place.value;
    return value.map(strip).filter((item) => item !== undefined);
  }
  const child = childOf(value, step);
  if (child === undefined) return place.value;
  if (Array.isArray(value)) return value.with(Number(step), strip(child));
  return { ...(value as object), [step]: strip(child) };
}
