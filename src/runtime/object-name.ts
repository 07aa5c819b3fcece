/** A Durable Object's name. One that is started by its alarm is not always told it, so the first start stores it. */
export function nameOf({ id, storage }: DurableObjectState): string {
  const stored = storage.kv.get<string>("name");
  if (stored !== undefined) return stored;
  storage.kv.put("name", id.name);
  return id.name as string;
}
