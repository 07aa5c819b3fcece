import { isJsonObject, stringifyJson } from "../model/json";

/** A repeated name is an array. */
export type Query = Record<string, string | string[]>;

/** Reads a query string (without its "?") or a form body. */
export function parseQuery(raw: string): Query {
  const query = new Map<string, string | string[]>();
  // The constructor drops one leading "?", which must not be the sender's.
  for (const [name, value] of new URLSearchParams(`?${raw}`)) {
    const earlier = query.get(name);
    if (Array.isArray(earlier)) earlier.push(value);
    else query.set(name, earlier === undefined ? value : [earlier, value]);
  }
  return Object.fromEntries(query);
}

/** The inverse of `parseQuery`. A value that is not text is written as JSON, and null is left out. */
export function formatQuery(query: object): string {
  const params = new URLSearchParams();
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) {
      if (value !== undefined && value !== null) params.append(name, textOf(value));
    }
  }
  return params.toString();
}

export function isQuery(value: unknown): value is Query {
  const isText = (item: unknown): boolean => typeof item === "string";
  return isJsonObject(value) && Object.values(value).flat().every(isText);
}

export function textOf(value: unknown): string {
  return typeof value === "string" ? value : stringifyJson(value);
}
