import type { Command } from "commander";
import {
  type BackupPart,
  isRecordTable,
  type Manifest,
  type ObjectRecord,
  type Paused,
  RESTORED_PARTS,
  type RestoreInput,
  type Row,
} from "../../model/schemas/backup";
import { ApiError, type Client } from "../client";
import { Archive } from "./archive";
import { withInstance } from "./instance";
import type { OpenInstance } from "./open-instance";
import { mapObjects, patiently } from "./transfer";

/**
 * Lower goes first. Upkeep runs meanwhile, so nothing arrives before what it refers to. Tables that
 * are not listed, the settings among them, go before all of these.
 */
const LOAD_RANK: Partial<Record<BackupPart, number>> = {
  objects: 1,
  request_records: 2,
  delivery_records: 3,
  execution_records: 3,
  requests: 2,
  events: 3,
  executions: 3,
  attempts: 4,
  // A spooled request that the log has too must keep its place there.
  spool: 5,
  // They start routing as soon as they exist.
  connections: 6,
};
const LOAD_ORDER = [...RESTORED_PARTS].sort((a, b) => (LOAD_RANK[a] ?? 0) - (LOAD_RANK[b] ?? 0));

async function begin({ client, keyAdvice = "" }: OpenInstance, manifest: Manifest): Promise<void> {
  const { id, version, migrations, key_ids } = manifest;
  const input: RestoreInput = { version, migrations, key_ids };
  try {
    const { resumed } = await client.PUT("/restores/{id}", { params: { id }, body: input });
    if (resumed) console.log("Taking up the unfinished restore of this backup.");
  } catch (error) {
    if (!(error instanceof ApiError && error.code === "encryption_key_missing")) throw error;
    const fix = "Make its FASTHOOK_ENCRYPTION_KEY `<its own key>,<the backed-up instance's key>`.";
    throw new Error(`${error.message} ${fix} ${keyAdvice}`.trim());
  }
}

/** Loads one backup, part by part. */
class Loader {
  private readonly sourceOf = new Map<unknown, Row[string]>();
  /** Per connection, its latest event replay, which may be later than its row knows. */
  private readonly replayHeads = new Map<unknown, number>();

  constructor(
    private readonly client: Client,
    private readonly archive: Archive,
    private readonly id: string,
  ) {}

  async readConnections(): Promise<void> {
    for await (const rows of this.archive.readPart<Row>("connections"))
      for (const { id, source_id = null } of rows) this.sourceOf.set(id, source_id);
  }

  async rows(table: BackupPart): Promise<void> {
    const params = { id: this.id, table };
    for await (const stored of this.archive.readPart<Row>(table)) {
      const body = { rows: stored.map((row) => this.completed(table, row)) };
      await patiently(() => this.client.PUT("/restores/{id}/tables/{table}", { params, body }));
    }
  }

  private completed(table: BackupPart, row: Row): Row {
    if (table === "events") this.noteReplays(row.connection_id, [row]);
    if (table === "delivery_records")
      this.noteReplays(row.owner, JSON.parse(`${row.record}`).events);
    if (isRecordTable(table))
      return { ...row, source_id: this.sourceOf.get(row.owner) ?? `${row.owner}` };
    if (table !== "connections") return row;
    const heads = [row.replay_head, row.replayed_seq, this.replayHeads.get(row.id)];
    return { ...row, replay_head: Math.max(...heads.map((head) => Number(head ?? 0))) };
  }

  private noteReplays(connectionId: unknown, events: Row[]): void {
    for (const seq of events.map((event) => Number(event.seq)).filter((seq) => seq % 2 === 1))
      this.replayHeads.set(connectionId, Math.max(seq, this.replayHeads.get(connectionId) ?? 0));
  }

  async objects(part: BackupPart): Promise<void> {
    for await (const records of this.archive.readPart<ObjectRecord>(part)) {
      await mapObjects(records, async (query) => {
        const options = {
          params: { id: this.id },
          query,
          body: await this.archive.readObject(query),
        };
        await patiently(() => this.client.send("PUT", "/restores/{id}/object", options));
      });
    }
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
    const loader = new Loader(instance.client, archive, manifest.id);
    await loader.readConnections();
    await begin(instance, manifest);
    try {
      for (const part of LOAD_ORDER.filter((part) => manifest.parts[part]?.count)) {
        await (part === "objects" || part === "spool" ? loader.objects(part) : loader.rows(part));
        console.log(`${part}: ${manifest.parts[part]?.count}`);
      }
      reportPaused(
        `Restored the backup of ${manifest.started_at}.`,
        await instance.client.POST("/restores/{id}/finish", { params: { id: manifest.id } }),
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
    reportPaused("Rebuilt from the database.", await client.POST("/rebuild")),
  );
}
