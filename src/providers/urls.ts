// URLs are signed as text, so nothing here goes through `new URL()`, which would re-encode them.

export function withQuery(url: string, query: string): string {
  return query ? `${url.split("?", 1)[0]}?${query}` : url;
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
