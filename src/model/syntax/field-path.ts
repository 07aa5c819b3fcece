export const ENVELOPE_PARTS = ["body", "headers", "query", "path", "method"] as const;
export type EnvelopePart = (typeof ENVELOPE_PARTS)[number];

/** The step that `[*]` stands for. */
export const EVERY_ITEM = Symbol("[*]");

/** An object's key or an array's index, as text. */
export type PathStep = string | typeof EVERY_ITEM;

export interface FieldPath {
  part: EnvelopePart;
  steps: PathStep[];
}

const BODY_STEP = /\.([^.[\]*\s]+(?: +[^.[\]*\s]+)*)|\[(0|[1-9]\d*)\]|\["([^"]*)"\]|\[\*\]/gy;
/** Headers and queries are flat, so a dot is part of the name, as in `query.hub.mode`. */
const FLAT_STEP = /\.([^[\]*\s]+)|\[(0|[1-9]\d*)\]|\["([^"]*)"\]|\[\*\]/gy;

/** Reads a path such as `body.items[*].id` or `body["a.b"]`; null if it is not one. */
export function parseFieldPath(text: string): FieldPath | null {
  const part = ENVELOPE_PARTS.find((name) => text.startsWith(name));
  if (!part) return null;
  const rest = text.slice(part.length);
  if (rest && (part === "path" || part === "method")) return null;
  const matches = [...rest.matchAll(part === "body" ? BODY_STEP : FLAT_STEP)];
  if (matches.map(([step]) => step).join("") !== rest) return null;
  const steps = matches.map(([, key, index, quoted]): PathStep => {
    const name = key ?? index ?? quoted;
    return (part === "headers" ? name?.toLowerCase() : name) ?? EVERY_ITEM;
  });
  return { part, steps };
}
