import type { ExtraAuthKey, Provider } from "../../model/provider-table";
import type { SourceAuthType } from "../../model/schemas/sources";
import { BASIC_FIELDS, choices } from "../forms/auth-fields";
import type { FieldSpec } from "../forms/spec";

const EXTRAS: Record<ExtraAuthKey, Omit<FieldSpec, "name">> = {
  audience: { label: "Audience", hint: "By default, the source's URL." },
  client_id: { label: "Client id", required: true },
  environment: {
    label: "Environment",
    kind: "select",
    options: [
      ["", "Production"],
      ["sandbox", "Sandbox"],
    ],
  },
  username: { label: "Username" },
  verify_token: { label: "Verify token", kind: "secret" },
  url: { label: "Registered URL", hint: "Only if a proxy makes the gateway see another URL." },
};

function providerFields(provider: Provider | undefined): FieldSpec[] {
  if (!provider) return [];
  const { scheme, needs, optional } = provider;
  const multiline = scheme.kind === "public-key";
  const usual = multiline ? "Public key" : scheme.kind === "basic" ? "Password" : "Secret";
  const label = provider.secretLabel ?? usual;
  const hint = "Without it webhooks are rejected, and kept so that you can retry them.";
  return [
    { name: "secret", label: provider.secretLabel ?? label, hint, kind: "secret", multiline },
    ...[...needs, ...optional].map((name) => ({ name, ...EXTRAS[name] })),
  ];
}

interface Verification {
  label: string;
  fields: (provider: Provider | undefined) => FieldSpec[];
}

export const SOURCE_AUTH: Record<SourceAuthType, Verification> = {
  PROVIDER_SIGNATURE: { label: "Provider's signature", fields: providerFields },
  HMAC: {
    label: "HMAC signature",
    fields: () => [
      { name: "signature_header", label: "Signature header", required: true },
      { name: "secret", label: "Secret", kind: "secret", required: true },
      { name: "algorithm", label: "Algorithm", ...choices("sha256", "sha512", "sha1") },
      { name: "encoding", label: "Encoding", ...choices("hex", "base64", "base64url") },
      { name: "prefix", label: "Prefix", hint: "What precedes the signature, such as sha256=" },
    ],
  },
  API_KEY: {
    label: "API key",
    fields: () => [
      { name: "header_name", label: "Header", required: true },
      { name: "api_key", label: "Key", kind: "secret", required: true },
    ],
  },
  BASIC_AUTH: { label: "Basic credentials", fields: () => BASIC_FIELDS },
};
