import type { MessageHead } from "../model/message";
import type { DestinationConfig } from "../model/settings";

const MAX_DECODINGS = 8;

/** Undoes percent-encoding of ASCII, however often it was applied. */
function decoded(text: string): string {
  let plain = text;
  for (let round = 0; round < MAX_DECODINGS; round++) {
    plain = plain.replace(/%[0-7][0-9a-f]/gi, (code) =>
      String.fromCharCode(Number.parseInt(code.slice(1), 16)),
    );
  }
  return plain;
}

/** Whether a receiver, or a proxy before it, might read a segment as "..". */
function climbs(segment: string): boolean {
  const plain = decoded(segment).replace(/[^!-~]/g, (char) => (char <= " " ? "" : char));
  return /%(25|2e|2f|5c)/i.test(plain) || /(^|[/\\])\.\.($|[/\\;?#])/.test(plain);
}

/** Drops whatever could lead out of the destination's path. */
export function confinedPath(path: string): string {
  if (/^[\w/-]*$/.test(path)) return path;
  const segments = path.split("/").filter((segment) => !climbs(segment));
  return segments.join("/").replace(/[\\?#]/g, encodeURIComponent);
}

/** A name as lenient receivers read it: `Token`, `%74oken` and `token[]` all mean `token`. */
function nameOf(parameter: string): string {
  const [name = ""] = new URLSearchParams(`&${parameter}`).keys();
  return name.trim().replace(/\[.*/s, "").replace(/[. ]/g, "_").toLowerCase();
}

function mergedQuery(own: string, inbound: string): string {
  if (!own || !inbound) return own || inbound;
  const taken = new Set(own.split("&").map(nameOf));
  // Some receivers also split on ";".
  const allowed = inbound
    .split("&")
    .filter((parameter) => !parameter.split(";").some((part) => taken.has(nameOf(part))));
  return [own, ...allowed].join("&");
}

const joined = (base: string, path: string): string =>
  path === "" || path === "/"
    ? base
    : `${base.replace(/\/$/, "")}${path.startsWith("/") ? "" : "/"}${path}`;

/** Without a `url`, as for a tunnel, this is a path and query. */
export function outboundUrl(config: DestinationConfig, { path, query }: MessageHead): string {
  const [, base = "", ownQuery = ""] = /^([^?]*)\??(.*)$/s.exec(config.url ?? "/") ?? [];
  const ownPath = joined(base, config.path ?? "");
  const forwards = !config.path_forwarding_disabled;
  const fullQuery = forwards ? mergedQuery(ownQuery, query.replaceAll("#", "%23")) : ownQuery;
  return (
    (forwards ? joined(ownPath, confinedPath(path)) : ownPath) + (fullQuery ? `?${fullQuery}` : "")
  );
}
