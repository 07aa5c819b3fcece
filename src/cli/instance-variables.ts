// The variables and secrets of src/env.ts, as `serve` and `deploy` both set them.

/** Not those of wrangler.toml, which every deploy would set back. */
export const TENANT_VARIABLES = [
  "RETENTION_DAYS",
  "MAX_DEDUP_WINDOW_MS",
  "D1_SIZE_LIMIT_BYTES",
  "REJECTED_BYTES_PER_DAY",
];

/** Not node:crypto, which every command would have to load. */
const randomHex = (): string =>
  Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString("hex");

export const SECRET_GENERATORS = {
  FASTHOOK_API_KEY: (): string => `fhp_${randomHex()}`,
  FASTHOOK_ENCRYPTION_KEY: randomHex,
};
export type SecretName = keyof typeof SECRET_GENERATORS;

export function checkPositive(name: string, value: string): void {
  if (!(Number(value) > 0))
    throw new Error(`${name} must be a positive number, not ${JSON.stringify(value)}.`);
}
