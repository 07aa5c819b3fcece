/** An object that is started by its alarm is not always told its name, so it is stored. */
export function nameOf({ id, storage }: DurableObjectState): string {
  const stored = storage.kv.get<string>("name");
  if (stored !== undefined) return stored;
  storage.kv.put("name", id.name);
  return id.name as string;
}
