// Which settings each type of destination takes. The API and routes files both refuse the others.
import { BOUND_TYPES, isBoundType } from "../bindings";
import type { DestinationAuth, DestinationConfig, DestinationType } from "../settings";

interface Target {
  type: DestinationType;
  config: DestinationConfig;
}

/** `key` is a key of `config`. */
export interface Misfit {
  key: string;
  problem: string;
}

const REQUEST_TYPES: readonly DestinationType[] = ["HTTP", "CLI", "MOCK_API", "SERVICE"];

/** The types that act on a setting, where not all do. */
export const TYPES_WITH: { [Key in keyof DestinationConfig]?: readonly DestinationType[] } = {
  url: ["HTTP", "CLI", "MOCK_API"],
  path: REQUEST_TYPES,
  http_method: REQUEST_TYPES,
  headers: REQUEST_TYPES,
  batch: ["HTTP", "R2"],
  binding: BOUND_TYPES,
  prefix: ["R2"],
};

export const takesAuth = (type: DestinationType, auth: DestinationAuth["type"]): boolean =>
  auth === "AWS_SIGNATURE" ? type === "HTTP" : REQUEST_TYPES.includes(type);

const notFor = (key: string, type: DestinationType): Misfit => ({
  key,
  problem: `does not apply to type ${type}; set it to null`,
});

export function configMisfit({ type, config }: Target): Misfit | undefined {
  const required = type === "HTTP" ? "url" : isBoundType(type) && "binding";
  if (required && !config[required])
    return { key: required, problem: `is required for a destination of type ${type}` };
  for (const [key, types] of Object.entries(TYPES_WITH))
    if (config[key as keyof typeof config] != null && !types.includes(type))
      return notFor(key, type);
  if (config.batch && (config.http_method === "GET" || config.http_method === "HEAD"))
    return { key: "http_method", problem: "must be a method with a body to send batches" };
}

export function authMisfit({ type, config }: Target, auth: DestinationAuth): Misfit | undefined {
  if (!takesAuth(type, auth.type)) return notFor("auth_type", type);
  const own = headersSetBy(auth);
  const taken = Object.keys(config.headers ?? {}).find((name) => own.includes(name.toLowerCase()));
  if (taken) return { key: "headers", problem: `${taken} is set by auth_type ${auth.type}` };
}

function headersSetBy(auth: DestinationAuth): string[] {
  if ("header_name" in auth) return [auth.header_name.toLowerCase()];
  if (auth.type === "AWS_SIGNATURE") return ["x-amz-date", "x-amz-content-sha256"];
  return auth.type === "FASTHOOK_SIGNATURE"
    ? ["webhook-id", "webhook-timestamp", "webhook-signature"]
    : [];
}
