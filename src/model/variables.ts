// The Worker's variables. The Worker, `serve` and `deploy` all check them against this table. A
// mistyped value is refused: a fallback could, for one, delete records earlier than was meant.
import { Refusal } from "./refusal";
import { MAX_WAIT_MS } from "./rule-limits";

interface Variable {
  /** Completes "NAME must be …". */
  expected: string;
  accepts(text: string): boolean;
}

const DECIMAL = /^(\d+(\.\d+)?|\.\d+)(e[+-]?\d+)?$/i;

const days = (fallback: number): Variable & { fallback: number } => ({
  fallback,
  expected: "a positive number",
  accepts: (text) => DECIMAL.test(text) && Number(text) > 0 && Number.isFinite(+text),
});

const whole = (fallback: number, min: number, max: number): Variable & { fallback: number } => ({
  fallback,
  expected: `a whole number from ${min} to ${max}`,
  accepts: (text) =>
    DECIMAL.test(text) && Number.isInteger(+text) && Number(text) >= min && Number(text) <= max,
});

const matching = (pattern: RegExp, expected: string): Variable => ({
  expected,
  accepts: (text) => pattern.test(text),
});

const NUMBERS = {
  COURIER_LANES: whole(5, 1, 10_000),
  RETENTION_DAYS: days(30),
  AUDIT_RETENTION_DAYS: days(365),
  MAX_DEDUP_WINDOW_MS: whole(3_600_000, 1000, MAX_WAIT_MS),
  D1_SIZE_LIMIT_BYTES: whole(10e9, 1, 1e15),
  REJECTED_BYTES_PER_DAY: whole(100 * 2 ** 20, 1, 1e15),
};

const TEXTS = {
  ALLOW_PRIVATE_DESTINATIONS: matching(/^[01]$/, "0 or 1"),
  // Keys fetched over plain http could be anyone's, unless they come from this machine.
  ACCESS_TEAM_DOMAIN: matching(
    /^((https:\/\/)?[a-z0-9-]+(\.[a-z0-9-]+)+|http:\/\/127\.0\.0\.1:\d{1,5})\/?$/i,
    "a host name such as acme.cloudflareaccess.com",
  ),
  CLIENT_IP_HEADER: matching(/^[\w-]+$/, "the name of a header, such as x-real-ip"),
  ACCESS_AUD: matching(/^[\w-]+$/, "the Access application's audience tag"),
};

const VARIABLES = { ...NUMBERS, ...TEXTS };

export type VariableName = keyof typeof VARIABLES;
export type Variables = Partial<Record<VariableName, string>>;
export const VARIABLE_NAMES = Object.keys(VARIABLES) as VariableName[];

/** Null if it is unset or empty. Throws if it is not valid. */
export function textVariable(env: Variables, name: VariableName): string | null {
  // Wrangler also takes JSON numbers as variables.
  const text = `${env[name] ?? ""}`.trim();
  if (text === "" || VARIABLES[name].accepts(text)) return text || null;
  const message = `${name} must be ${VARIABLES[name].expected}, not ${JSON.stringify(text)}.`;
  throw new Refusal(503, "invalid_variable", message);
}

export const numericVariable = (env: Variables, name: keyof typeof NUMBERS): number =>
  Number(textVariable(env, name) ?? NUMBERS[name].fallback);

/** Throws for the first that is not valid. */
export function checkVariables(env: Variables): void {
  for (const name of VARIABLE_NAMES) textVariable(env, name);
}
