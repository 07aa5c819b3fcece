import { connectionObject, type Env } from "../env";
import { mapInParallel } from "../runtime/waiting";
import { connectionsBehind } from "../store/settings/routing";

/** The connections whose waiting requests may fall under earlier rules with this transformation. */
export async function connectionsThatMayRun(
  env: Env,
  transformationId: string,
): Promise<{ name: string }[]> {
  const behind = await connectionsBehind(env);
  const answers = await mapInParallel(behind, ({ id }) =>
    connectionObject(env, id).mayRun(transformationId),
  );
  return behind.filter((_, position) => answers[position]);
}
