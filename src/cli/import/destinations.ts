import type { Destination, Settings } from "./hookdeck-api";
import { type Report, type Subject, Variable } from "./report";

const HOOKDECK_TIMEOUT_S = 60;
const MAX_TIMEOUT_S = 90;
const MAX_CONCURRENCY = 1000;
const MAX_RATE = 1_000_000;

/** Null if there is no such kind of destination here. */
export function convertDestination(
  { type, config }: Destination,
  subject: Subject,
  report: Report,
): Settings | null {
  if (!["HTTP", "CLI", "MOCK_API"].includes(type)) return null;
  const { url, path, http_method, path_forwarding_disabled, ...rest } = config ?? {};
  const { rate_limit, rate_limit_period, delivery_policy, delivery_timeout, ...more } = rest;
  const { auth_type, auth, ...others } = more;
  subject.noteUnused(others, "config.");
  const atMost = (limit: number, name: string, value: unknown): number => {
    if (Number(value) > limit) subject.note(`${name} is lowered from ${value} to ${limit}.`);
    return Math.min(Number(value), limit);
  };

  // Newer versions of the API have moved the rate limit into the delivery policy.
  const { rate = rate_limit, period = rate_limit_period } = (delivery_policy ?? {}) as Settings;
  const limit: Settings = {};
  if (rate && period === "concurrent")
    limit.max_concurrency = atMost(MAX_CONCURRENCY, "the concurrency", rate);
  else if (rate) {
    limit.rate_limit = atMost(MAX_RATE, "the rate limit", rate);
    limit.rate_limit_period = period;
  }
  const seconds = atMost(MAX_TIMEOUT_S, "delivery_timeout", delivery_timeout ?? HOOKDECK_TIMEOUT_S);
  return {
    type: type === "HTTP" ? undefined : type,
    config: {
      url,
      path,
      http_method,
      path_forwarding_disabled: path_forwarding_disabled || undefined,
      ...limit,
      timeout: seconds * 1000,
      ...(auth_type && authOf(auth_type, { url, ...auth }, subject, report)),
    },
  };
}

/** Hookdeck's delivery groups, as the rule that each of the destination's connections needs. */
export function fairRuleOf({ config }: Destination, { note }: Subject): Settings | undefined {
  const groups = (config?.delivery_policy as Settings | undefined)?.groups as Settings | undefined;
  if (!groups) return undefined;
  note("its delivery groups become a fair rule, whose rate holds for each connection by itself.");
  if (groups.overrides) note("the overrides of its delivery groups are not carried over.");
  const { key, rate, rate_period } = groups;
  return { type: "fair", key_fields: [key], rate_limit: rate, rate_limit_period: rate_period };
}

function authOf(type: string, given: Settings, subject: Subject, report: Report): Settings {
  const { note, variable } = subject;
  const setting = (key: string): unknown => given[key] ?? variable(key);
  const as = (auth_type: string, auth: Settings): Settings => ({ auth_type, auth });
  switch (type) {
    case "HOOKDECK_SIGNATURE":
      return as("CUSTOM_SIGNATURE", {
        header_name: "x-hookdeck-signature",
        secret: report.sharedVariable("HOOKDECK_SIGNING_SECRET", "the project's signing secret"),
      });
    case "CUSTOM_SIGNATURE":
      return as(type, { header_name: setting("key"), secret: variable("signing_secret") });
    case "BASIC_AUTH":
      return as(type, { username: setting("username"), password: variable("password") });
    case "BEARER_TOKEN":
      return as(type, { token: variable("token") });
    case "AWS_SIGNATURE":
      if (!given.url) break;
      return as(type, {
        access_key_id: setting("access_key_id"),
        secret_access_key: variable("secret_access_key"),
        region: setting("region"),
        service: setting("service"),
      });
    case "OAUTH2_CLIENT_CREDENTIALS":
      if ((given.authentication_type ?? "basic") !== "basic")
        note(`authentication_type ${given.authentication_type} is not carried over.`);
      if (!given.auth_server)
        note("the answer has no auth settings. Add auth.scope if it had one.");
      return as(type, {
        auth_server: setting("auth_server"),
        client_id: setting("client_id"),
        client_secret: variable("client_secret"),
        scope: given.scope || undefined,
      });
    case "API_KEY": {
      if (given.to !== "query") {
        if (!given.key) note("the answer has no auth settings. The API key is sent as a header.");
        return as("CUSTOM_HEADER", { header_name: setting("key"), value: variable("api_key") });
      }
      if (!given.url) break;
      note("its API key becomes part of the URL, which read-only keys can see.");
      const [url, key] = [`${given.url}`, encodeURIComponent(`${given.key}`)];
      const { name } = variable("api_key", "percent-encoded api_key");
      return { url: new Variable(name, `${url}${url.includes("?") ? "&" : "?"}${key}=`) };
    }
  }
  note(`${type} is not available, so requests go out without credentials.`);
  return {};
}
