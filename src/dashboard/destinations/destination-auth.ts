import type { DestinationAuthType } from "../../model/destinations";
import { type AuthField, BASIC_FIELDS } from "../resources/auth-fields";

export const DESTINATION_AUTH: Record<
  DestinationAuthType | "",
  { label: string; fields: AuthField[] }
> = {
  "": { label: "None", fields: [] },
  FASTHOOK_SIGNATURE: { label: "Signature (Standard Webhooks)", fields: [] },
  BEARER_TOKEN: { label: "Bearer token", fields: [{ key: "token", label: "Token", secret: true }] },
  BASIC_AUTH: { label: "Basic credentials", fields: BASIC_FIELDS },
  CUSTOM_HEADER: {
    label: "Custom header",
    fields: [
      { key: "header_name", label: "Header" },
      { key: "value", label: "Value", secret: true },
    ],
  },
  OAUTH2_CLIENT_CREDENTIALS: {
    label: "OAuth 2 client credentials",
    fields: [
      { key: "auth_server", label: "Token URL" },
      { key: "client_id", label: "Client id" },
      { key: "client_secret", label: "Client secret", secret: true },
      { key: "scope", label: "Scope", optional: true },
    ],
  },
};
