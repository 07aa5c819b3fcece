import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import {
  BACKUP_FORMAT,
  BACKUP_TABLES,
  type BackupPart,
  type BackupTable,
  type Instance,
  type Manifest,
  type ObjectList,
  type ObjectRecord,
  PAYLOAD_PREFIXES,
  type Row,
  type Slice,
  SPOOL_PREFIX,
} from "../../model/backup";
import { ApiError, type Client, withQuery } from "../client";
import { Archive } from "./archive";
import { LatePacks } from "./late-packs";
import { mapObjects, patiently } from "./transfer";

function nullIfNotFound(error: unknown): null {
  if (error instanceof ApiError && error.code === "not_found") return null;
  throw error;
}

/** Reads one instance, part by part. */
class Reader {
  readonly keyIds = new Set<string>();
  /** Per connection, how far it had routed when it was read. */
  private readonly routed = new Map<unknown, number>();
  private readonly latePacks = new LatePacks();

  constructor(
    private readonly client: Client,
    private readonly archive: Archive,
  ) {}

  async *rows(table: BackupTable): AsyncGenerator<Row[]> {
    let after: string | undefined;
    do {
      const slice = await patiently(() =>
        this.client.get<Slice>(`/backup/tables/${table}`, { after }),
      ).catch(nullIfNotFound);
      // The instance runs an older version, without this table.
      if (!slice) return;
      for (const id of slice.key_ids) this.keyIds.add(id);
      if (table === "connections")
        for (const row of slice.rows) this.routed.set(row.id, Number(row.routed_seq));
      if (table === "state") this.latePacks.noteState(slice.rows);
      if (table === "requests") this.latePacks.noteRequests(slice.rows);
      yield ["events", "executions"].includes(table)
        ? slice.rows.filter((row) => this.wasRouted(row))
        : slice.rows;
      after = slice.next ?? undefined;
    } while (after);
  }

  /** A restored connection routes later requests anew. An odd `seq` is an event replay, which has no request to route. */
  private wasRouted({ connection_id, seq }: Row): boolean {
    const routed = this.routed.get(connection_id);
    return routed !== undefined && (Number(seq) <= routed || Number(seq) % 2 === 1);
  }

  async *objects(prefixes: readonly string[]): AsyncGenerator<ObjectRecord[]> {
    for (const prefix of prefixes) {
      let cursor: string | undefined;
      do {
        const page = await patiently(() =>
          this.client.get<ObjectList>("/backup/objects", { prefix, cursor }),
        );
        const keys = page.keys.filter((key) => !this.latePacks.isUnused(key));
        yield (await mapObjects(keys, (key) => this.copy(key))).filter((record) => record !== null);
        cursor = page.next ?? undefined;
      } while (cursor);
    }
  }

  /** Null if it has gone since the listing: moved from the spool to the log, expired or erased. */
  private async copy(key: string): Promise<ObjectRecord | null> {
    try {
      const { body } = await patiently(() =>
        this.client.raw("GET", withQuery("/backup/object", { key })),
      );
      return await this.archive.writeObject(key, this.latePacks.withoutUnusedLines(key, body));
    } catch (error) {
      return nullIfNotFound(error);
    }
  }
}

export async function backUp(client: Client, folder?: string): Promise<void> {
  const started_at = new Date().toISOString();
  const instance = await client.get<Instance>("/backup");
  const archive = new Archive(folder ?? `fasthook-backup-${started_at.replace(/[-:]|\.\d+/g, "")}`);
  await archive.create();

  const reader = new Reader(client, archive);
  const parts: Manifest["parts"] = {};
  const copy = async (part: BackupPart, batches: AsyncIterable<object[]>): Promise<void> => {
    parts[part] = await archive.writePart(part, batches);
    if (parts[part].count > 0) console.log(`${part}: ${parts[part].count}`);
  };
  // A webhook moves from the spool to `requests`, and its body from there to a pack. Reading in that order misses none.
  await copy("spool", reader.objects([SPOOL_PREFIX]));
  for (const table of BACKUP_TABLES) await copy(table, reader.rows(table));
  await copy("objects", reader.objects(PAYLOAD_PREFIXES));
  if (!isDeepStrictEqual(instance, await patiently(() => client.get<Instance>("/backup")))) {
    throw new Error(
      `The instance was upgraded during the backup. Delete ${archive.folder} and run it again.`,
    );
  }

  const key_ids = [...reader.keyIds];
  archive.writeManifest({
    format: BACKUP_FORMAT,
    id: randomUUID(),
    started_at,
    ...instance,
    key_ids,
    parts,
  });
  console.log(`Backed up to ${archive.folder}.`);
  if (key_ids.length > 0)
    console.log("A restore also needs the encryption key, which is not in the backup.");
}
