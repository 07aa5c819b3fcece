import type { Miniflare } from "miniflare";

const PATIENCE_MS = 20_000;

interface Drainable {
  drain(patienceMs: number): Promise<void>;
}

/** Has every destination start no more sends and finish those in flight, so none is repeated. */
export async function drainDestinations(miniflare: Miniflare): Promise<void> {
  const database = await miniflare.getD1Database("DB");
  const destinations = await miniflare.getDurableObjectNamespace("DESTINATIONS");
  const { results } = await database
    .prepare("SELECT id FROM destinations WHERE deleted_at IS NULL")
    .all<{ id: string }>();
  const drain = ({ id }: { id: string }): Promise<void> =>
    (destinations.get(destinations.idFromName(id)) as unknown as Drainable).drain(PATIENCE_MS);
  await Promise.all(results.map(drain));
}
