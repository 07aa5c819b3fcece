import { createContext, type ReactNode, use, useMemo } from "react";
import { PROVIDERS, type Provider } from "../../model/provider-table";
import type { Connection } from "../../model/schemas/connections";
import type { Destination } from "../../model/schemas/destinations";
import type { Source } from "../../model/schemas/sources";
import type { Transformation } from "../../model/schemas/transformations";
import { Loading, Problem } from "../ui/layout";
import { client } from "./client";
import { useRead } from "./queries";
import { useCan } from "./session";

/** An instance's settings, which every screen needs to put names to ids. */
interface Lists {
  sources: Source[];
  destinations: Destination[];
  connections: Connection[];
  transformations: Transformation[];
}

export type ResourceKind = keyof Lists;

export interface Catalog extends Lists {
  source: (id: string) => Source | undefined;
  /** History outlives settings, so an id may have no name left. */
  nameOf: (id: string) => string;
}

const NO_LISTS: Lists = { sources: [], destinations: [], connections: [], transformations: [] };

const byName = <Model extends { name: string }>(models: Model[]): Model[] =>
  models.sort((a, b) => a.name.localeCompare(b.name));

async function readLists(): Promise<Lists> {
  const [sources, destinations, connections, transformations] = await Promise.all([
    client.listAll("/sources").then(byName),
    client.listAll("/destinations").then(byName),
    client.listAll("/connections").then(byName),
    client.listAll("/transformations").then(byName),
  ]);
  return { sources, destinations, connections, transformations };
}

function index(lists: Lists): Catalog {
  const records: { id: string; name: string }[] = Object.values(lists).flat();
  const names = new Map(records.map(({ id, name }) => [id, name]));
  const sources = new Map(lists.sources.map((source) => [source.id, source]));
  return { ...lists, source: (id) => sources.get(id), nameOf: (id) => names.get(id) ?? id };
}

const CatalogContext = createContext<Catalog | null>(null);

export const useCatalog = (): Catalog => use(CatalogContext) as Catalog;

export function CatalogProvider({ children }: { children: ReactNode }): ReactNode {
  const read = useCan("control:observe") ? readLists : async () => NO_LISTS;
  const { data, error } = useRead(["catalog"], read, { every: 15_000 });
  const catalog = useMemo(() => data && index(data), [data]);
  if (!catalog) return error ? <Problem error={error} /> : <Loading />;
  return <CatalogContext value={catalog}>{children}</CatalogContext>;
}

export const providerOf = (type: string | undefined): Provider | undefined =>
  (PROVIDERS as Record<string, Provider>)[type ?? ""];
