import { connectionObject, destinationObject, type Env } from "../env";

const PATIENCE_MS = 3000;

/** Waits for a connection to route what it has been given, and for D1 to show the result. False if it is still behind. */
export async function catchUp(
  env: Env,
  connection: { id: string; destination_id: string },
): Promise<boolean> {
  const caughtUp = await connectionObject(env, connection.id).catchUp(PATIENCE_MS);
  await destinationObject(env, connection.destination_id).flush();
  return caughtUp;
}
