// A Durable Object's storage has a version: the number of steps that have been applied to it.
// Steps are only ever added to the end of a list. Release 0.1.0 stored no version, so the first
// step of an object from that release must also accept the tables that it finds.

export type StorageStep = (storage: DurableObjectStorage) => void;

const VERSION_KEY = "storage_version";

/** Applies the steps that are missing, all or none. Call it before anything reads the storage. */
export function upgradeStorage(storage: DurableObjectStorage, steps: readonly StorageStep[]): void {
  const version = storage.kv.get<number>(VERSION_KEY) ?? 0;
  if (version > steps.length) {
    throw new Error(`A newer release wrote this object's storage (version ${version})`);
  }
  if (version === steps.length) return;
  storage.transactionSync(() => {
    for (const step of steps.slice(version)) step(storage);
    storage.kv.put(VERSION_KEY, steps.length);
  });
}
