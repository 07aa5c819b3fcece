import type { DestinationAuthType } from "../../model/schemas/destinations";
import { BASIC_FIELDS, choices } from "../forms/auth-fields";
import type { FieldSpec } from "../forms/spec";

const text = (name: string, label: string): FieldSpec => ({ name, label, required: true });
const secret = (name: string, label: string): FieldSpec => ({
  ...text(name, label),
  kind: "secret",
});

export const DESTINATION_AUTH: Record<DestinationAuthType, { label: string; fields: FieldSpec[] }> =
  {
    FASTHOOK_SIGNATURE: { label: "Signature (Standard Webhooks)", fields: [] },
    BEARER_TOKEN: { label: "Bearer token", fields: [secret("token", "Token")] },
    BASIC_AUTH: { label: "Basic credentials", fields: BASIC_FIELDS },
    CUSTOM_HEADER: {
      label: "Custom header",
      fields: [text("header_name", "Header"), secret("value", "Value")],
    },
    OAUTH2_CLIENT_CREDENTIALS: {
      label: "OAuth 2 client credentials",
      fields: [
        text("auth_server", "Token URL"),
        text("client_id", "Client id"),
        secret("client_secret", "Client secret"),
        { name: "scope", label: "Scope" },
        { name: "audience", label: "Audience" },
      ],
    },
    CUSTOM_SIGNATURE: {
      label: "HMAC signature",
      fields: [
        text("header_name", "Header"),
        secret("secret", "Secret"),
        { name: "algorithm", label: "Algorithm", ...choices("sha256", "sha512", "sha1") },
        { name: "encoding", label: "Encoding", ...choices("base64", "hex", "base64url") },
      ],
    },
    AWS_SIGNATURE: {
      label: "AWS signature",
      fields: [
        text("access_key_id", "Access key id"),
        secret("secret_access_key", "Secret access key"),
        text("region", "Region"),
        text("service", "Service"),
      ],
    },
  };
