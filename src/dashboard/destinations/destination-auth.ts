import type { DestinationAuthType } from "../../model/destinations";
import { BASIC_FIELDS } from "../forms/auth-fields";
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
      ],
    },
  };
