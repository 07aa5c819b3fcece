import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import {
  BACKUP_FORMAT,
  BACKUP_TABLES,
  type BackupPart,
  type BackupTable,
  BODY_PREFIX,
  type Manifest,
  type ObjectRecord,
  type Row,
  SPOOL_PREFIX,
} from "../../model/schemas/backup";
import { ApiError, type Client } from "../client";
import { Archive } from "./archive";
import { mapObjects, patiently } from "./transfer";

/** Reads one instance, part by part. */
class Reader {
  readonly keyIds = new Set<string>();
  /** Per connection, how far it had routed when it was read. */
  private readonly routed = new Map<unknown, number>();

  constructor(
    private readonly client: Client,
    private readonly archive: Archive,
  ) {}

  async *rows(table: BackupTable): AsyncGenerator<Row[]> {
    let after: string | undefined;
    do {
      const slice = await patiently(() =>
        this.client.GET("/backup/tables/{table}", { params: { table }, query: { after } }),
      );
      for (const id of slice.key_ids) this.keyIds.add(id);
      if (table === "connections")
        for (const row of slice.rows) this.routed.set(row.id, Number(row.routed_seq));
      yield slice.rows.flatMap((row) => this.routedPart(table, row));
      after = slice.next ?? undefined;
    } while (after);
  }

  /**
   * A restored connection routes anew what lay beyond its cursor, so what came of that is left out.
   * An odd `seq` is an event replay, which has no request to route.
   */
  private routedPart(table: BackupTable, row: Row): Row[] {
    const routed = this.routed.get(row.owner);
    const wasRouted = ({ seq }: Row): boolean =>
      routed !== undefined && (Number(seq) <= routed || Number(seq) % 2 === 1);
    if (table === "execution_records") return [row].filter(wasRouted);
    if (table !== "delivery_records") return [row];
    const delivery: { events: Row[] } = JSON.parse(`${row.record}`);
    const events = delivery.events.filter(wasRouted);
    return events.length > 0 ? [{ ...row, record: JSON.stringify({ ...delivery, events }) }] : [];
  }

  async *objects(prefix: string): AsyncGenerator<ObjectRecord[]> {
    let cursor: string | undefined;
    do {
      const page = await patiently(() =>
        this.client.GET("/backup/objects", { query: { prefix, cursor } }),
      );
      const records = await mapObjects(page.keys, (key) => this.copy(key));
      yield records.filter((record) => record !== null);
      cursor = page.next ?? undefined;
    } while (cursor);
  }

  /** Null if it has gone since the listing: moved from the spool to the log, expired or erased. */
  private async copy(key: string): Promise<ObjectRecord | null> {
    try {
      const { body } = await patiently(() =>
        this.client.send("GET", "/backup/object", { query: { key } }),
      );
      return await this.archive.writeObject(key, body);
    } catch (error) {
      if (error instanceof ApiError && error.code === "not_found") return null;
      throw error;
    }
  }
}

export async function backUp(client: Client, folder?: string): Promise<void> {
  const started_at = new Date().toISOString();
  const instance = await client.GET("/backup");
  if (instance.format !== BACKUP_FORMAT)
    throw new Error(
      `Back this instance up with its own version, fasthook-edge@${instance.version}.`,
    );
  const archive = new Archive(folder ?? `fasthook-backup-${started_at.replace(/[-:]|\.\d+/g, "")}`);
  await archive.create();

  const reader = new Reader(client, archive);
  const parts: Manifest["parts"] = {};
  const copy = async (part: BackupPart, batches: AsyncIterable<object[]>): Promise<void> => {
    parts[part] = await archive.writePart(part, batches);
    if (parts[part].count > 0) console.log(`${part}: ${parts[part].count}`);
  };
  // A webhook moves from the spool to the log, so reading in that order misses none.
  await copy("spool", reader.objects(SPOOL_PREFIX));
  for (const table of BACKUP_TABLES) await copy(table, reader.rows(table));
  await copy("objects", reader.objects(BODY_PREFIX));
  if (!isDeepStrictEqual(instance, await patiently(() => client.GET("/backup")))) {
    throw new Error(
      `The instance was upgraded during the backup. Delete ${archive.folder} and run it again.`,
    );
  }

  const key_ids = [...reader.keyIds];
  archive.writeManifest({
    id: randomUUID(),
    started_at,
    ...instance,
    format: BACKUP_FORMAT,
    key_ids,
    parts,
  });
  console.log(`Backed up to ${archive.folder}.`);
  if (key_ids.length > 0)
    console.log("A restore also needs the encryption key, which is not in the backup.");
}
