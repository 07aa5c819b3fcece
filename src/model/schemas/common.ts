import { z } from "zod";

const UNIT_MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 } as const;
const ISO_TIME =
  /^(\d{4}-\d{2}-\d{2})(?:[T ](\d{2}:\d{2}(?::\d{2}(?:\.\d+)?)?)(?:Z|([+ -]\d{2}):?(\d{2})?)?)?$/i;

/**
 * Milliseconds for an ISO 8601 time (UTC unless it has an offset), a date, `now` or `now-24h`; else
 * NaN.
 */
export function parseTime(text: string, now: number): number {
  const relative = /^now(?:-(\d+)([smhd]))?$/.exec(text.trim().toLowerCase());
  if (relative)
    return now - Number(relative[1] ?? 0) * UNIT_MS[(relative[2] ?? "s") as keyof typeof UNIT_MS];
  const [, date, time = "00:00", hours = "+00", minutes = "00"] = ISO_TIME.exec(text.trim()) ?? [];
  // Date would roll 30 February over into March.
  if (!date || !new Date(date).toJSON()?.startsWith(date)) return Number.NaN;
  // An unescaped "+" in a query string arrives as a space.
  return Date.parse(`${date}T${time}${hours.replace(" ", "+")}:${minutes}`);
}

export const timeInput = z.string().transform((text, context) => {
  const time = parseTime(text, Date.now());
  if (Number.isNaN(time))
    context.addIssue(
      `"${text}" is not a time; write 2027-01-31T10:00:00Z, 2027-01-31, now or now-24h`,
    );
  return time;
});

export const timeOutput = z.iso.datetime();

export const isoTime = (ms: number): string => new Date(ms).toISOString();
export const isoTimeOrNull = (ms: number | null): string | null =>
  ms === null ? null : isoTime(ms);

/** One of `words`, in any letter case. */
export function wordInput<const Word extends string>(
  words: readonly Word[],
): z.ZodType<Word, string> {
  return z
    .string()
    .transform((text, context) => {
      const word = words.find((candidate) => candidate.toLowerCase() === text.trim().toLowerCase());
      if (word === undefined) context.addIssue(`"${text}" is not one of ${words.join(", ")}`);
      return word as Word;
    })
    .describe(`One of ${words.join(", ")}`);
}

/** A comma list, or in a JSON body also an array. */
export function listInput<Item>(
  item: z.ZodType<Item, string>,
): z.ZodType<Item[], string | number | (string | number)[]> {
  const scalar = z.union([z.string(), z.number()]);
  return z
    .union([z.string(), z.number(), z.array(scalar)])
    .transform((value) => `${value}`.split(",").map((part) => part.trim()))
    .pipe(z.array(item).max(500))
    .describe(`${item.description ?? "An id"}, or a comma list`);
}

export const idList = listInput(z.string().min(1, "must not be empty"));

export const booleanInput = z.union([z.boolean(), z.stringbool()], "must be true or false");

export const pageInput = z.object({
  limit: z.coerce
    .number<string | number>()
    .int()
    .min(1)
    .max(255)
    .default(100)
    .describe("Records per page, at most 255"),
  cursor: z.string().optional().describe("The next_cursor of the previous page"),
  next: z.string().optional().describe("Another name for cursor"),
  dir: wordInput(["asc", "desc"]).default("desc").describe("desc (newest first) or asc"),
  order_by: wordInput(["created_at"]).optional().describe("Lists have one order: created_at"),
});
export type PageInput = z.output<typeof pageInput>;

export interface Page<Model> {
  models: Model[];
  count: number;
  next_cursor: string | null;
  next: string | null;
  pagination: { order_by: string; dir: string; limit: number; next: string | null };
}

export function pageOf<Model>(
  models: Model[],
  next: string | null,
  { dir, limit }: PageInput,
): Page<Model> {
  const pagination = { order_by: "created_at", dir, limit, next };
  return { models, count: models.length, next_cursor: next, next, pagination };
}

export function pageSchema<Model extends z.ZodType>(model: Model) {
  const cursor = z.string().nullable();
  return z.object({
    models: z.array(model),
    count: z.number(),
    next_cursor: cursor,
    next: cursor,
    pagination: z.object({
      order_by: z.string(),
      dir: z.string(),
      limit: z.number(),
      next: cursor,
    }),
  });
}
