// A backup is a folder: manifest.json, a gzipped file of JSON lines per part, and objects/ named by
// checksum.
import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import { z } from "zod";
import {
  BACKUP_PARTS,
  type BackupPart,
  type Manifest,
  manifestSchema,
  type ObjectRecord,
  type PartSummary,
} from "../../model/schemas/backup";
import { readIfPresent, writePrivateFile } from "../files";

const PRIVATE = { mode: 0o600, flush: true };

async function checksumOf(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest("hex");
}

export class Archive {
  constructor(readonly folder: string) {}

  private partFile = (part: BackupPart): string => join(this.folder, `${part}.jsonl.gz`);
  private objectFile = (sha256: string): string =>
    join(this.folder, "objects", sha256.slice(0, 2), sha256);
  private manifestFile = (): string => join(this.folder, "manifest.json");

  async create(): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    if ((await readdir(this.folder)).length > 0)
      throw new Error(`${this.folder} is not empty. Name a new folder.`);
  }

  /** Each batch becomes one line, so a restore sends the same bounded slices that were read. */
  async writePart(part: BackupPart, batches: AsyncIterable<object[]>): Promise<PartSummary> {
    let count = 0;
    async function* lines(): AsyncGenerator<string> {
      for await (const batch of batches) {
        count += batch.length;
        if (batch.length > 0) yield `${JSON.stringify(batch)}\n`;
      }
    }
    await pipeline(lines, createGzip(), createWriteStream(this.partFile(part), PRIVATE));
    return { count, sha256: await checksumOf(this.partFile(part)) };
  }

  async *readPart<Item>(part: BackupPart): AsyncGenerator<Item[]> {
    // Not readline, whose iterator would read a thousand of these long lines ahead.
    const text = createReadStream(this.partFile(part)).compose(createGunzip()).setEncoding("utf8");
    let unfinished = "";
    for await (const chunk of text) {
      const lines: string[] = chunk.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      for (const line of lines) yield JSON.parse(line);
    }
  }

  async writeObject(key: string, bytes: Uint8Array): Promise<ObjectRecord> {
    const sha256 = createHash("sha256").update(bytes).digest("hex");
    await mkdir(dirname(this.objectFile(sha256)), { recursive: true, mode: 0o700 });
    await writeFile(this.objectFile(sha256), bytes, PRIVATE);
    return { key, sha256 };
  }

  readObject({ sha256 }: ObjectRecord): Promise<Buffer> {
    return readFile(this.objectFile(sha256));
  }

  /** Last of all: only a whole backup has a manifest. */
  writeManifest(manifest: Manifest): void {
    writePrivateFile(this.manifestFile(), `${JSON.stringify(manifest, null, 2)}\n`);
  }

  private readManifest(): Manifest {
    const path = this.manifestFile();
    const text = readIfPresent(path);
    if (text === undefined)
      throw new Error(`${this.folder} has no manifest.json, so it is not a finished backup.`);
    try {
      return manifestSchema.parse(JSON.parse(text));
    } catch (error) {
      throw new Error(
        `${path} cannot be read: ${error instanceof z.ZodError ? z.prettifyError(error) : error}`,
      );
    }
  }

  /** Reads every file, so that damage shows before an instance is touched. */
  async verify(): Promise<Manifest> {
    const check = async (path: string, sha256: string): Promise<void> => {
      if (!existsSync(path)) throw new Error(`The backup is damaged: ${path} is missing.`);
      if ((await checksumOf(path)) !== sha256)
        throw new Error(`The backup is damaged: ${path} fails its checksum.`);
    };
    const manifest = this.readManifest();
    for (const part of BACKUP_PARTS) {
      const summary = manifest.parts[part];
      if (summary) await check(this.partFile(part), summary.sha256);
      else if (existsSync(this.partFile(part)))
        throw new Error(`The backup is damaged: its manifest leaves out ${part}.`);
    }
    for (const part of ["spool", "objects"] as const) {
      for await (const records of this.readPart<ObjectRecord>(part)) {
        for (const { sha256 } of records) await check(this.objectFile(sha256), sha256);
      }
    }
    return manifest;
  }
}
