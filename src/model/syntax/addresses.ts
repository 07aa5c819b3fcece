// Which URLs the gateway agrees to call. These checks read the URL and resolve no names. The URL
// parser has already turned every spelling of an address (decimal, octal, escaped) into one.
import ipaddr from "ipaddr.js";

/** Other names of the cloud metadata services that link-local addresses lead to. */
const METADATA_HOSTS = ["[fd00:ec2::254]", "metadata.google.internal"];
const PRIVATE_SUFFIXES = [".localhost", ".local", ".internal", ".home.arpa"];

/** IPv6 ranges that carry an IPv4 address, and the positions of that address's four bytes. */
const CARRIERS: [range: string, ...positions: number[][]][] = [
  // IPv4-compatible, mapped and translated.
  ["::/64", [12, 13, 14, 15]],
  // NAT64 (RFC 6052), whose local range may be cut at 48, 56, 64 or 96 bits.
  ["64:ff9b::/96", [12, 13, 14, 15]],
  ["64:ff9b:1::/48", [6, 7, 9, 10], [7, 9, 10, 11], [9, 10, 11, 12], [12, 13, 14, 15]],
  // 6to4.
  ["2002::/16", [2, 3, 4, 5]],
  // Teredo's server.
  ["2001::/32", [4, 5, 6, 7]],
];

function carriedAddresses(address: ipaddr.IPv6): ipaddr.IPv4[] {
  const bytes = address.toByteArray();
  const carried = CARRIERS.flatMap(([range, ...positions]) =>
    address.match(ipaddr.IPv6.parseCIDR(range))
      ? positions.map((four) => four.map((position) => bytes[position] as number))
      : [],
  );
  // Teredo inverts its client's address. ISATAP marks its own under any prefix.
  if (address.range() === "teredo") carried.push(bytes.slice(12).map((byte) => byte ^ 0xff));
  if (address.parts[5] === 0x5efe) carried.push(bytes.slice(12));
  return carried.map((four) => new ipaddr.IPv4(four));
}

const hostOf = (url: URL): string => url.hostname.replace(/\.$/, "");

function addressOf(host: string): ipaddr.IPv4 | ipaddr.IPv6 | null {
  const bare = host.startsWith("[") ? host.slice(1, -1) : host;
  return ipaddr.isValid(bare) ? ipaddr.parse(bare) : null;
}

function isLinkLocal(host: string): boolean {
  const address = addressOf(host);
  const carried = address instanceof ipaddr.IPv6 ? carriedAddresses(address) : [];
  return (
    METADATA_HOSTS.includes(host) ||
    [address, ...carried].some((one) => one?.range() === "linkLocal")
  );
}

function httpUrl(text: string): URL | null {
  try {
    return /^https?:\/\//i.test(text) ? new URL(text) : null;
  } catch {
    return null;
  }
}

/** Why no instance will call this URL, or null. */
export function urlProblem(text: string): string | null {
  const url = httpUrl(text);
  if (!url) return "must be an absolute http:// or https:// URL";
  if (/[\s\p{Cc}]/u.test(text))
    return "must not contain spaces or control characters; write a space as %20";
  if (text.includes("#")) return "must not have a #fragment, which is never sent";
  if (url.username || url.password)
    return "must not hold a username or password; use auth_type BASIC_AUTH";
  return isLinkLocal(hostOf(url)) ? "must not be a link-local address" : null;
}

/** Whether a Worker on Cloudflare can fetch this URL: it takes no IP address or private name. */
export function hasPublicName(url: string): boolean {
  const host = hostOf(new URL(url));
  return (
    !addressOf(host) &&
    host.includes(".") &&
    !PRIVATE_SUFFIXES.some((suffix) => `.${host}`.endsWith(suffix))
  );
}
