// URLs are signed as text, so a received one never goes through `new URL()`, which re-encodes it.

export function withQuery(url: string, query: string): string {
  return query ? `${url.split("?", 1)[0]}?${query}` : url;
}

export function withPath(url: string, path: string): string {
  const [base = ""] = url.split("?", 1);
  return withQuery(base.replace(/\/$/, "") + path, queryOf(url));
}

/**
 * The URL as a receiver sees it once `fetch` has escaped characters such as `'` in the query. The
 * origin keeps its spelling, which the receiver has from its own settings.
 */
export function asFetched(url: string): string {
  const origin = /^https?:\/\/[^/?]*/i.exec(url)?.[0] ?? "";
  if (origin === url) return url;
  const { pathname, search } = new URL(`https://host${url.slice(origin.length)}`);
  return origin + pathname + search;
}

export function queryOf(url: string): string {
  const mark = url.indexOf("?");
  return mark < 0 ? "" : url.slice(mark + 1);
}

/** Neither credentials nor a fragment reach the server, so neither is signed. */
export function asRequested(url: string): string {
  return url.replace(/^(https?:\/\/)[^/?#]*@/i, "$1").replace(/#.*/s, "");
}

/** The URL with its default port spelled out, and without. */
export function portSpellings(url: string): string[] {
  const [, origin, port, rest] =
    /^(https?:\/\/(?:\[[^\]]*\]|[^/?:]*))(:\d+)?(.*)$/is.exec(url) ?? [];
  const usual = /^https/i.test(url) ? ":443" : ":80";
  if (!origin || (port && port !== usual)) return [url];
  return [`${origin}${rest}`, `${origin}${usual}${rest}`];
}

/** HubSpot decodes these escapes, and no others, before it signs. */
export function hubspotDecoded(url: string): string {
  return url.replace(/%(?:3A|2F|3F|40|21|24|27|28|29|2A|2C|3B)/g, decodeURIComponent);
}
