// What Hookdeck's API answers, from its version 2025-01-01 on. Records are read loosely, so that a
// setting which is new to us reaches the converters, and they can name it.
import { z } from "zod";
import { isJsonObject, type Json, parseJson } from "../../model/syntax/json";

const API = "https://api.hookdeck.com/2026-09-01";

const settings = z.record(z.string(), z.unknown());
const named = { id: z.string(), name: z.string(), description: z.string().nullish() };
const end = z.object({
  ...named,
  type: z.string("is missing; ask Hookdeck's API for version 2025-01-01 or later"),
  config: z.looseObject({ auth_type: z.string().nullish(), auth: settings.nullish() }).nullish(),
  disabled_at: z.string().nullish(),
});
const source = end.extend({ authenticated: z.boolean() });
const transformation = z.object({
  ...named,
  code: z.string(),
  env: z.record(z.string(), z.string()).nullish(),
});
const connection = z.object({
  ...named,
  name: z.string().nullish(),
  source,
  destination: end,
  rules: z.array(z.looseObject({ type: z.string() })).nullish(),
  disabled_at: z.string().nullish(),
  paused_at: z.string().nullish(),
});

export type Settings = Record<string, unknown>;
export type Source = z.output<typeof source>;
export type Destination = z.output<typeof end>;
export type Transformation = z.output<typeof transformation>;
export type Connection = z.output<typeof connection>;

export interface Page {
  connections: Connection[];
  transformations: Transformation[];
  /** The cursor of the page after this one. */
  next: string | undefined;
}

/** Takes a list's answer, an array of records, or one record. */
export function readPage(json: Json, origin: string): Page {
  const answer = isJsonObject(json) ? json : {};
  const next = isJsonObject(answer.pagination) ? answer.pagination.next : undefined;
  const page: Page = { connections: [], transformations: [], next: next ? `${next}` : undefined };
  for (const [index, record] of [answer.models ?? json].flat().entries()) {
    const read = <Schema extends z.ZodType>(schema: Schema): z.output<Schema> => {
      const { data, error } = schema.safeParse(record);
      const [issue] = error?.issues ?? [];
      if (!issue) return data as z.output<Schema>;
      throw new Error(`${origin}, record ${index + 1}: ${issue.path.join(".")}: ${issue.message}.`);
    };
    const fields = isJsonObject(record) ? record : {};
    if ("source" in fields) page.connections.push(read(connection));
    else if ("code" in fields && "id" in fields) page.transformations.push(read(transformation));
    else throw new Error(`${origin} is no answer of Hookdeck's /connections or /transformations.`);
  }
  return page;
}

export async function fetchPages(apiKey: string, fetcher: typeof fetch = fetch): Promise<Page[]> {
  const pages: Page[] = [];
  for (const list of ["connections", "transformations"]) {
    let next: string | undefined;
    do {
      const query = new URLSearchParams({ limit: "250", ...(next && { next }) });
      const response = await fetcher(`${API}/${list}?${query}`, {
        headers: { authorization: `Bearer ${apiKey}` },
        redirect: "error",
        signal: AbortSignal.timeout(30_000),
      }).catch((error: Error) => {
        const { message } = error.cause instanceof Error ? error.cause : error;
        throw new Error(`Cannot reach Hookdeck: ${message}.`);
      });
      if (response.status === 401)
        throw new Error("Hookdeck refused the key. --api-key takes a Hookdeck project's API key.");
      if (!response.ok) throw new Error(`Hookdeck answered ${response.status} to GET /${list}.`);
      const page = readPage(parseJson(await response.text()), `GET /${list}`);
      pages.push(page);
      next = page.next;
    } while (next);
  }
  return pages;
}
