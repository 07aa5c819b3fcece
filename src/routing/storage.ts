// What a connection object keeps on disk: its cursors, its epochs with their rules, and (in
// dedup-keys.ts) its dedup keys. Rules can be large, so each epoch has a row of its own.
import type { Stream } from "../model/rpc/job";
import { transformsBeforeFilters } from "../model/rule-order";
import { type StorageStep, upgradeStorage } from "../runtime/storage-steps";
import type { RoutingSettings } from "../store/settings/routing";
import { exec, sql } from "../store/sql";
import { adoptClaimsTable, DedupKeys } from "./dedup-keys";
import { type Epoch, type Epochs, oldestNeeded } from "./epochs";

export interface Progress extends Record<Stream, number> {
  /** Changes with a restore, after which the object starts afresh from D1. */
  generation: string;
  /** After a restore, waiting events up to here are in D1 only, and go over like replays. */
  adoptThrough: number;
  /** How often the object has died while deciding what comes next. */
  crashes: number;
}

function insertEpoch(storage: DurableObjectStorage, epoch: Omit<Epoch, "id">, rules: string): void {
  exec(
    storage,
    sql`INSERT INTO epochs (after, since, active, rules)
      VALUES (${epoch.after}, ${epoch.since}, ${Number(epoch.active)}, ${rules})`,
  );
}

/** Release 0.1.0 kept epochs inside `progress`, and ran every transformation before any filter. */
function moveEpochsToTable(storage: DurableObjectStorage): void {
  storage.sql.exec(`CREATE TABLE epochs
    (id INTEGER PRIMARY KEY, after INTEGER, since INTEGER, active INTEGER, rules TEXT)`);
  const stored = storage.kv.get<{ epochs: (Epoch & { rules: string })[] }>("progress");
  if (!stored) return;
  const { epochs, ...progress } = stored;
  for (const epoch of epochs) {
    insertEpoch(storage, { ...epoch, since: 0 }, transformsBeforeFilters(epoch.rules));
  }
  storage.kv.put("progress", progress);
}

const STEPS: StorageStep[] = [moveEpochsToTable, adoptClaimsTable];

export class RouterStorage {
  readonly keys: DedupKeys;
  /** These two are set from the first `noteSettings` on. */
  progress!: Progress;
  epochs!: Epochs;

  constructor(private readonly storage: DurableObjectStorage) {
    upgradeStorage(storage, STEPS);
    this.keys = new DedupKeys(storage);
    this.progress = storage.kv.get("progress") as Progress;
  }

  /** Begins an epoch if the settings differ from the latest. True if it had to start afresh. */
  noteSettings(settings: RoutingSettings): boolean {
    const { generation, routed_seq, rules } = settings;
    const active = settings.disabled_at === null && settings.deleted_at === null;
    const isNew = this.progress?.generation !== generation;
    this.storage.transactionSync(() => {
      if (isNew) {
        this.keys.clear();
        exec(this.storage, sql`DELETE FROM epochs`);
        insertEpoch(this.storage, { after: 0, since: 0, active: true }, rules);
        const cursors = { routed: routed_seq, replayed: 0, adoptThrough: routed_seq };
        this.progress = { generation, ...cursors, crashes: 0 };
        this.save();
      }
      this.#readEpochs();
      const latest = this.epochs.at(-1) as Epoch;
      if (latest.active === active && this.rulesOf(latest) === rules) return;
      const { id } = oldestNeeded(this.epochs, this.progress.routed);
      exec(this.storage, sql`DELETE FROM epochs WHERE id < ${id}`);
      const epoch = { after: settings.changed_seq, since: settings.updated_at, active };
      insertEpoch(this.storage, epoch, rules);
      this.#readEpochs();
    });
    return isNew;
  }

  rulesOf({ id }: Epoch): string {
    const query = sql`SELECT rules FROM epochs WHERE id = ${id}`;
    return exec<{ rules: string }>(this.storage, query)[0]?.rules as string;
  }

  /** Whether the rules of any epoch that is kept hold this text. */
  mentions(text: string): boolean {
    const query = sql`SELECT 1 FROM epochs WHERE instr(rules, ${text}) LIMIT 1`;
    return exec(this.storage, query).length > 0;
  }

  save(): void {
    this.storage.kv.put("progress", this.progress);
  }

  /** Resolves once the progress is on disk. */
  saveDurably(): Promise<void> {
    this.save();
    return this.storage.sync();
  }

  /** Moves a cursor, in one transaction with whatever `alongside` writes. */
  advance(stream: Stream, through: number, alongside: () => void): void {
    this.storage.transactionSync(() => {
      alongside();
      this.progress[stream] = Math.max(this.progress[stream], through);
      this.save();
    });
  }

  #readEpochs(): void {
    const query = sql`SELECT id, after, since, active FROM epochs ORDER BY id`;
    const rows = exec<Epoch>(this.storage, query);
    this.epochs = rows.map((row) => ({ ...row, active: Boolean(row.active) })) as Epochs;
  }
}
