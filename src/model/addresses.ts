const LINK_LOCAL_HOSTS = [
  /^169\.254\.\d+\.\d+$/,
  /^\[fe[89ab][0-9a-f]:/,
  // 169.254.0.0/16 inside IPv6: compatible, mapped, translated, NAT64 and 6to4.
  /^\[(::|::ffff:|::ffff:0:|64:ff9b::)a9fe:[0-9a-f]+\]$/,
  /^\[2002:a9fe:/,
  // Other addresses of the cloud metadata services that link-local ones lead to.
  /^\[fd00:ec2::254\]$/,
  /^metadata\.google\.internal\.?$/,
];

function httpUrl(text: string): URL | null {
  try {
    return /^https?:\/\//i.test(text) ? new URL(text) : null;
  } catch {
    return null;
  }
}

/** Why the gateway will not call this URL, or null. */
export function urlProblem(text: string): string | null {
  const url = httpUrl(text);
  if (!url) return "must be an absolute http:// or https:// URL";
  if (/[\s\p{Cc}]/u.test(text))
    return "must not contain spaces or control characters; write a space as %20";
  if (text.includes("#")) return "must not have a #fragment, which is never sent";
  // The parser turns every spelling of an address (decimal, octal, hexadecimal, short, escaped) into one.
  const { username, password, hostname } = url;
  if (username || password) return "must not hold a username or password; use auth_type BASIC_AUTH";
  return LINK_LOCAL_HOSTS.some((host) => host.test(hostname))
    ? "must not be a link-local address"
    : null;
}
