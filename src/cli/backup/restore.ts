import type { Command } from "commander";
import {
  BACKUP_PARTS,
  type BackupPart,
  type Manifest,
  type ObjectRecord,
  type Paused,
  type RestoreInput,
  type Row,
} from "../../model/backup";
import { ApiError, type Client, withQuery } from "../client";
import { Archive } from "./archive";
import { type OpenInstance, withInstance } from "./instance";
import { mapObjects, patiently } from "./transfer";

/**
 * Lower goes first. Upkeep runs meanwhile, so nothing arrives before what it refers to. Tables that
 * are not listed, the settings among them, go before all of these.
 */
const LOAD_RANK: Partial<Record<BackupPart, number>> = {
  objects: 1,
  requests: 2,
  packs: 3,
  executions: 3,
  events: 3,
  attempts: 4,
  litter: 4,
  state: 4,
  // A spooled request that the log has too must keep its place there.
  spool: 4,
  // They start routing as soon as they exist.
  connections: 5,
};
const LOAD_ORDER = [...BACKUP_PARTS].sort((a, b) => (LOAD_RANK[a] ?? 0) - (LOAD_RANK[b] ?? 0));

async function begin({ client, keyAdvice = "" }: OpenInstance, manifest: Manifest): Promise<void> {
  const { id, version, migrations, key_ids } = manifest;
  const input: RestoreInput = { version, migrations, key_ids };
  try {
    const { resumed } = await client.put<{ resumed: boolean }>(`/restores/${id}`, input);
    if (resumed) console.log("Taking up the unfinished restore of this backup.");
  } catch (error) {
    if (!(error instanceof ApiError && error.code === "encryption_key_missing")) throw error;
    const fix =
      "Make its FASTHOOK_ENCRYPTION_KEY `<its own key>,<the key of the instance that was backed up>`.";
    throw new Error(`${error.message} ${fix} ${keyAdvice}`.trim());
  }
}

async function load(
  client: Client,
  base: string,
  archive: Archive,
  part: BackupPart,
): Promise<void> {
  if (part !== "objects" && part !== "spool") {
    for await (const rows of archive.readPart<Row>(part)) {
      await patiently(() => client.put(`${base}/tables/${part}`, { rows }));
    }
    return;
  }
  for await (const records of archive.readPart<ObjectRecord>(part)) {
    await mapObjects(records, async (record) => {
      const bytes = await archive.readObject(record);
      await patiently(() =>
        client.raw("PUT", withQuery(`${base}/object`, record), bytes, "application/octet-stream"),
      );
    });
  }
}

function reportPaused(done: string, { paused_connections }: Paused): void {
  console.log(`${done} Paused connections: ${paused_connections}.`);
  console.log(
    "Review the waiting events, then run `fasthook connections unpause <name>` for each.",
  );
}

export async function restore(
  command: Command,
  tenant: string | undefined,
  folder: string,
): Promise<void> {
  const archive = new Archive(folder);
  const manifest = await archive.verify();
  await withInstance(command, tenant, "create", async (instance) => {
    const base = `/restores/${manifest.id}`;
    await begin(instance, manifest);
    try {
      for (const part of LOAD_ORDER.filter((part) => manifest.parts[part]?.count)) {
        await load(instance.client, base, archive, part);
        console.log(`${part}: ${manifest.parts[part]?.count}`);
      }
      reportPaused(
        `Restored the backup of ${manifest.started_at}.`,
        await instance.client.post(`${base}/finish`),
      );
    } catch (error) {
      throw new Error(
        `${(error as Error).message} The restore is unfinished: run the same command again.`,
      );
    }
  });
}

export function rebuild(command: Command, tenant: string | undefined): Promise<void> {
  return withInstance(command, tenant, "change", async ({ client }) =>
    reportPaused("Rebuilt from the database.", await client.post("/rebuild")),
  );
}
