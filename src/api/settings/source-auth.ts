import type { ProviderType } from "../../model/provider-table";
import { Refusal } from "../../model/refusal";
import { rotatedOut } from "../../model/rotation";
import { invalidInput } from "../../model/schemas/issues";
import {
  SOURCE_AUTH_SCHEMAS,
  SOURCE_AUTH_TYPES,
  type SourceAuthType,
  type SourcePatch,
} from "../../model/schemas/sources";
import { REDACTED } from "../../model/settings";
import type { SourceAuth } from "../../model/source-auth";
import { checkSecret, misfitSettings } from "../../providers";
import { secretOf } from "../../providers/auth";
import { hasValues, refuseUntypedAuth, reviseAuth } from "./secrets";

const SECRET_KEY = {
  BASIC_AUTH: "password",
  API_KEY: "api_key",
  HMAC: "secret",
  PROVIDER_SIGNATURE: "secret",
} as const;

export interface SourceAuthChange {
  config: SourcePatch["config"];
  /** The source's type after the change. */
  type: string;
  /** Its type before, unless it is being created or replaced. */
  baseType: string | undefined;
  stored: SourceAuth | null;
}

/** Verification goes off only through an explicit null. */
function authTypeOf({ config, type, baseType, stored }: SourceAuthChange): SourceAuthType | null {
  if (config?.auth_type !== undefined) return config.auth_type;
  const kept = baseType === undefined ? null : (stored?.type ?? null);
  if (type === "WEBHOOK") return kept;
  if (type !== baseType) return "PROVIDER_SIGNATURE";
  return kept ?? (hasValues(config?.auth) ? "PROVIDER_SIGNATURE" : null);
}

function providerOf({ config, type, stored }: SourceAuthChange): ProviderType {
  const named = config?.auth?.provider;
  if (type !== "WEBHOOK") {
    if (named && named !== type)
      throw invalidInput(
        "config.auth.provider",
        `must be the source's type, ${type}, or be left out`,
      );
    return type as ProviderType;
  }
  const provider = named ?? (stored?.type === "PROVIDER_SIGNATURE" ? stored.provider : undefined);
  if (!provider)
    throw invalidInput(
      "type",
      "PROVIDER_SIGNATURE needs a provider as the source's type, such as STRIPE",
    );
  return provider;
}

function checked(auth: SourceAuth, secretField: string): SourceAuth {
  const [misfit] = misfitSettings(auth);
  if (misfit) throw invalidInput(`config.auth.${misfit.key}`, misfit.problem);
  const problem = checkSecret(auth);
  if (problem) throw invalidInput(secretField, problem);
  return auth;
}

export function reviseSourceAuth(change: SourceAuthChange): SourceAuth | null {
  const { config, stored } = change;
  const type = authTypeOf(change);
  if (type === null) {
    refuseUntypedAuth(config?.auth, SOURCE_AUTH_TYPES);
    return null;
  }
  const provider = type === "PROVIDER_SIGNATURE" ? providerOf(change) : undefined;
  // One provider's secret is of no use to another.
  const same =
    stored?.type === type && (stored.type !== "PROVIDER_SIGNATURE" || stored.provider === provider)
      ? stored
      : null;
  const merging = change.baseType !== undefined && config?.auth !== null;
  const fields = reviseAuth(
    SOURCE_AUTH_SCHEMAS[type],
    { ...config?.auth, ...(provider && { provider }) },
    same,
    merging,
  );
  const auth = checked({ type, ...fields } as SourceAuth, `config.auth.${SECRET_KEY[type]}`);
  // Setting a secret outright also ends a rotation's overlap.
  return same?.previous && secretOf(same) === secretOf(auth)
    ? { ...auth, previous: same.previous }
    : auth;
}

export function rotateSourceAuth(
  stored: SourceAuth | null,
  secret: string,
  overlap: number,
): SourceAuth {
  if (!stored)
    throw new Refusal(
      409,
      "no_secret",
      "This source does not verify, so it has no secret to rotate. " +
        "Set config.auth_type and config.auth.",
    );
  if (secret === REDACTED) throw invalidInput("secret", "must be the new secret itself");
  const old = secretOf(stored);
  // A repeated call must not push the old secret out of its overlap.
  if (secret === old) return overlap > 0 ? stored : { ...stored, previous: undefined };
  const previous = old ? rotatedOut(stored, old, overlap, Date.now()) : undefined;
  return checked({ ...stored, [SECRET_KEY[stored.type]]: secret, previous }, "secret");
}
