// The Worker's variables and secrets, as `serve` and `deploy` both set them.
import { VARIABLE_NAMES } from "../model/variables";

/** Not those of wrangler.toml, which every deploy would set back. */
export const TENANT_VARIABLES: string[] = VARIABLE_NAMES.filter((name) => name !== "COURIER_LANES");

/** Not node:crypto, which every command would have to load. */
const randomHex = (): string =>
  Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString("hex");

export const SECRET_GENERATORS = {
  FASTHOOK_API_KEY: (): string => `fhp_${randomHex()}`,
  FASTHOOK_ENCRYPTION_KEY: randomHex,
};
export type SecretName = keyof typeof SECRET_GENERATORS;
