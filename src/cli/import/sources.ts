// Invariant: a source that Hookdeck verifies is verified here too, or else rejects every request.
import { PROVIDERS, type ProviderType } from "../../model/provider-table";
import { HTTP_METHODS } from "../../model/schemas/resource";
import type { Settings, Source } from "./hookdeck-api";
import type { Subject } from "./report";

const RENAMED: Record<string, ProviderType> = {
  CHARGEBEE_BILLING: "CHARGEBEE",
  DISCORD: "DISCORD_EVENTS",
  FACEBOOK: "META",
  WOOCOMMERCE: "WOO_COMMERCE",
};
const PLAIN_TYPES = ["WEBHOOK", "HTTP"];
/** Hookdeck guards these with its own API key, whatever the record says. */
const INTERNAL_TYPES = ["PUBLISH_API", "MANAGED", "HOOKDECK_OUTPOST"];
/** Hookdeck's names for what becomes `secret`. */
const SECRET_KEYS = ["webhook_secret_key", "api_key", "password", "public_key", "webhook_id"];

function providerNamed(name: string): ProviderType | undefined {
  if (Object.hasOwn(RENAMED, name)) return RENAMED[name];
  return Object.hasOwn(PROVIDERS, name) ? (name as ProviderType) : undefined;
}

export function convertSource(source: Source, subject: Subject): Settings {
  const { auth_type, auth, allowed_http_methods, custom_response, ...others } = source.config ?? {};
  subject.noteUnused(others, "config.");
  const verified =
    source.authenticated ||
    Boolean(auth_type) ||
    Object.keys(auth ?? {}).length > 0 ||
    INTERNAL_TYPES.includes(source.type);
  const { type = providerNamed(source.type), ...verification } = verified
    ? verificationOf(source, subject)
    : withoutVerification(source, subject);
  const methods = methodsOf(allowed_http_methods, subject);
  return { type, config: { allowed_http_methods: methods, custom_response, ...verification } };
}

function methodsOf(methods: unknown, { note }: Subject): unknown {
  if (!Array.isArray(methods)) return undefined;
  const unknown = methods.filter((method) => !HTTP_METHODS.includes(method));
  if (unknown.length > 0) note(`the method ${unknown.join(", ")} is not accepted here.`);
  return unknown.length < methods.length
    ? methods.filter((method) => !unknown.includes(method))
    : undefined;
}

function withoutVerification({ type }: Source, { note }: Subject): Settings {
  const provider = providerNamed(type);
  if (!provider) {
    if (!PLAIN_TYPES.includes(type))
      note(`the type ${type} becomes WEBHOOK, which answers no handshake.`);
    return {};
  }
  const { handshake } = PROVIDERS[provider];
  if (handshake && handshake !== "monday" && handshake !== "event-grid")
    note("it stays unverified, so its handshake is not answered. Give it its secret.");
  return { auth_type: null };
}

function verificationOf(source: Source, subject: Subject): Settings {
  const method = source.config?.auth_type ?? source.type;
  const given = { ...source.config?.auth };
  const { note, variable } = subject;
  // Hookdeck's lists may leave `auth` out, and then a setting that is no secret is unknown too.
  const setting = (key: string): unknown => {
    const value = given[key] ?? variable(key);
    delete given[key];
    return value;
  };
  const carried = (fields: Settings): Settings => {
    for (const key of SECRET_KEYS) delete given[key];
    subject.noteUnused(given, "auth.");
    return fields;
  };

  if (method === "BASIC_AUTH") {
    const auth = { username: setting("username"), password: variable("password") };
    return carried({ auth_type: method, auth });
  }
  if (method === "API_KEY") {
    const auth = { header_name: setting("header_key"), api_key: variable("api_key") };
    return carried({ auth_type: method, auth });
  }
  if (method === "HMAC" && given.algorithm !== "md5") {
    const auth = {
      signature_header: setting("header_key"),
      algorithm: setting("algorithm"),
      encoding: setting("encoding"),
      secret: variable("secret"),
    };
    return carried({ auth_type: method, auth });
  }

  const signs = method === "STANDARD_WEBHOOKS" || (given.webhook_secret_key && !given.api_key);
  const type = source.type === "GITLAB" && signs ? "GITLAB_SIGNED" : providerNamed(method);
  if (type) {
    const { needs, secretLabel } = PROVIDERS[type];
    const auth: Settings = { secret: variable("secret", secretLabel) };
    for (const key of needs) auth[key] = key === "username" ? setting(key) : variable(key);
    delete given.verify_token;
    if (type === "DISCORD_EVENTS") note("Discord's events work here, but not its interactions.");
    return carried({ type, auth });
  }

  note(
    `${method === "HMAC" ? "HMAC with md5" : method} verification is not available, so the ` +
      "source asks for an API key in X-Api-Key and rejects the sender until you set another check.",
  );
  const api_key = variable("api_key", "a new random key");
  return { auth_type: "API_KEY", auth: { header_name: "X-Api-Key", api_key } };
}
