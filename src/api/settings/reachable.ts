import type { Env } from "../../env";
import { invalidInput } from "../../model/schemas/issues";
import { hasPublicName } from "../../model/syntax/addresses";
import { textVariable } from "../../model/variables";

/** For every URL that a call saves and that the Worker will fetch. */
export function requireReachable(env: Env, field: string, url: string | null | undefined): void {
  if (!url || hasPublicName(url) || textVariable(env, "ALLOW_PRIVATE_DESTINATIONS") === "1") return;
  throw invalidInput(
    field,
    "must have a public host name: a deployed Worker cannot reach an IP address or a private " +
      "name. Use `fasthook tunnel` for a local receiver, or set ALLOW_PRIVATE_DESTINATIONS=1",
  );
}
