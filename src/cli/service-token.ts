/** The headers that get a call past Cloudflare Access, if the environment has a service token. */
export function serviceTokenHeaders(): Record<string, string> {
  const id = process.env.CF_ACCESS_CLIENT_ID?.trim();
  const secret = process.env.CF_ACCESS_CLIENT_SECRET?.trim();
  if (id && secret) return { "cf-access-client-id": id, "cf-access-client-secret": secret };
  if (id || secret) throw new Error("Set both CF_ACCESS_CLIENT_ID and CF_ACCESS_CLIENT_SECRET.");
  return {};
}

export const SERVICE_TOKEN_ADVICE =
  "If it is behind Cloudflare Access, set CF_ACCESS_CLIENT_ID and CF_ACCESS_CLIENT_SECRET " +
  "to a service token that it accepts.";
