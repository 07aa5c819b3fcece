import { type Env, numericVariable } from "../env";
import { routesCheckInput, routesCheckSchema } from "../model/schemas/routes-check";
import { safeEqual } from "../providers/hmac";
import { unsealOrNull } from "../store/sealing";
import { DESTINATIONS, SOURCES, TRANSFORMATIONS } from "../store/settings/kinds";
import { rowsWithIds } from "../store/settings/read";
import { type Route, route } from "./route";

const isSame = (given: string, stored: unknown): boolean =>
  typeof stored === "string" && safeEqual(given, stored);

/** Each record's sealed auth or env, by id. */
async function readSealed({ DB }: Env, ids: string[]): Promise<Map<string, string | null>> {
  const [sources, destinations, transformations] = await Promise.all([
    rowsWithIds(DB, SOURCES, ids),
    rowsWithIds(DB, DESTINATIONS, ids),
    rowsWithIds(DB, TRANSFORMATIONS, ids),
  ]);
  return new Map(
    [...sources, ...destinations, ...transformations].map((row) => [
      row.id,
      "auth" in row ? row.auth : row.env,
    ]),
  );
}

export const routesCheckRoute: Route = route({
  method: "POST",
  path: "/routes/check",
  summary: "Tell which of the given secrets differ from those stored, for `fasthook apply`",
  // It confirms a guessed secret, so it is only for those who could replace that secret anyway.
  scope: "control:write",
  audited: false,
  body: routesCheckInput,
  response: routesCheckSchema,
  async handler({ env, body: { secrets } }) {
    const sealed = await readSealed(
      env,
      secrets.map(({ id }) => id),
    );
    const compared = secrets.map(({ id, values }) => {
      const stored = unsealOrNull<Record<string, unknown>>(env, sealed.get(id) ?? null);
      return {
        id,
        keys: values
          .filter(({ key, value }) => !isSame(value, stored?.[key]))
          .map(({ key }) => key),
      };
    });
    return {
      changed: compared.filter(({ keys }) => keys.length > 0),
      max_dedup_window: numericVariable(env, "MAX_DEDUP_WINDOW_MS"),
    };
  },
});
