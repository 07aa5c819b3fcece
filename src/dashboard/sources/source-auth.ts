import type { ExtraAuthKey, Provider } from "../../model/providers";
import type { Source, SourceAuthType } from "../../model/sources";
import { providerOf } from "../api/catalog";
import { type AuthField, BASIC_FIELDS } from "../resources/auth-fields";

export const SOURCE_AUTH_LABELS: Record<SourceAuthType, string> = {
  PROVIDER_SIGNATURE: "Provider's signature",
  HMAC: "HMAC signature",
  API_KEY: "API key",
  BASIC_AUTH: "Basic credentials",
};

const FIELDS: Record<Exclude<SourceAuthType, "PROVIDER_SIGNATURE">, AuthField[]> = {
  BASIC_AUTH: BASIC_FIELDS,
  API_KEY: [
    { key: "header_name", label: "Header" },
    { key: "api_key", label: "Key", secret: true },
  ],
  HMAC: [
    { key: "signature_header", label: "Signature header" },
    { key: "secret", label: "Secret", secret: true },
    { key: "algorithm", label: "Algorithm", choices: ["sha256", "sha512", "sha1"] },
    { key: "encoding", label: "Encoding", choices: ["hex", "base64", "base64url"] },
    {
      key: "prefix",
      label: "Prefix",
      hint: "What precedes the signature, such as sha256=",
      optional: true,
    },
  ],
};

const EXTRAS: Record<ExtraAuthKey, AuthField> = {
  username: { key: "username", label: "Username" },
  verify_token: { key: "verify_token", label: "Verify token", secret: true },
  url: {
    key: "url",
    label: "Registered URL",
    hint: "Only if a proxy makes the gateway see another URL.",
  },
};

function providerFields({ scheme, needs, optional }: Provider): AuthField[] {
  const label =
    scheme.kind === "public-key" ? "Public key" : scheme.kind === "basic" ? "Password" : "Secret";
  const hint =
    "You can add it later. Until then webhooks are rejected, and kept so that you can retry them.";
  const fields = [
    { key: "secret", label, hint, secret: true },
    ...[...needs, ...optional].map((key) => EXTRAS[key]),
  ];
  return fields.map((field) => ({ ...field, optional: true }));
}

export function sourceAuthFields(
  type: SourceAuthType | "",
  provider: Provider | undefined,
): AuthField[] {
  if (type === "PROVIDER_SIGNATURE") return provider ? providerFields(provider) : [];
  return type ? FIELDS[type] : [];
}

export const lacksSecret = ({ config }: Source): boolean =>
  config.auth_type === "PROVIDER_SIGNATURE" && !config.auth?.secret;

export const sourceKind = ({ type }: Source): string =>
  providerOf(type)?.label ?? (type === "ALERTS" ? "Alerts" : "Webhook");
