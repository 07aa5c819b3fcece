import ipaddr from "ipaddr.js";

const IPV4_PREFIX_BITS = 96;

/** IPv4 is compared in its IPv6 form, which is how some proxies write it. */
function asIPv6(address: ipaddr.IPv4 | ipaddr.IPv6): ipaddr.IPv6 {
  return address instanceof ipaddr.IPv4 ? address.toIPv4MappedAddress() : address;
}

function rangeOf(text: string): [ipaddr.IPv6, number] {
  if (!text.includes("/")) return [asIPv6(ipaddr.parse(text)), 128];
  const [address, bits] = ipaddr.parseCIDR(text);
  return [asIPv6(address), address.kind() === "ipv4" ? IPV4_PREFIX_BITS + bits : bits];
}

const compiled = new WeakMap<string[], [ipaddr.IPv6, number][]>();

/** Whether `text` is an address that is in the list of addresses and CIDR ranges. */
export function isListed(list: string[], text: string): boolean {
  if (!ipaddr.IPv4.isValidFourPartDecimal(text) && !ipaddr.IPv6.isValid(text)) return false;
  const ranges = compiled.get(list) ?? list.map(rangeOf);
  compiled.set(list, ranges);
  const address = asIPv6(ipaddr.parse(text));
  return ranges.some((range) => address.match(range));
}
