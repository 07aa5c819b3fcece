// The versions of a destination object's storage. A step spells out the shapes of its own time.
import type { StorageStep } from "../../runtime/storage-steps";

/** As release 0.1.0 left it. */
const firstTables: StorageStep = ({ sql }) => {
  sql.exec(`
    CREATE TABLE IF NOT EXISTS jobs (line TEXT, slot INTEGER, seq INTEGER, order_key TEXT, job TEXT,
      PRIMARY KEY (line, slot, seq)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS outbox (id INTEGER PRIMARY KEY, outcomes TEXT)`);
};

const anyNumberOfQueues: StorageStep = ({ sql, kv }) => {
  sql.exec(`
    CREATE TABLE waiting_jobs (connection_id TEXT, seq INTEGER, queue TEXT, slot INTEGER,
      order_key TEXT, job TEXT, PRIMARY KEY (connection_id, seq)) WITHOUT ROWID;
    INSERT OR REPLACE INTO waiting_jobs SELECT rtrim(line, '+'), seq,
      rtrim(line, '+') || iif(line LIKE '%+', '/bulk/', '/live/'), slot, order_key, job FROM jobs;
    DROP TABLE jobs;
    CREATE INDEX waiting_by_queue ON waiting_jobs (queue, slot, seq);
    CREATE INDEX waiting_by_order ON waiting_jobs (order_key, seq) WHERE order_key IS NOT NULL;
    CREATE TABLE key_spends (key TEXT PRIMARY KEY, spends TEXT, expires_at INTEGER) WITHOUT ROWID;
    CREATE INDEX key_spends_by_expiry ON key_spends (expires_at)`);
  const old = kv.get<{
    accounts: Record<string, { sweep?: unknown; sweptTo?: number }>;
    couriers: Record<string, { turn: number; expiresAt: number; leases: unknown[] }>;
  }>("state");
  if (!old) return;
  const { couriers, ...state } = old;
  for (const account of Object.values(state.accounts)) {
    if (account.sweep) account.sweptTo = 0;
    delete account.sweep;
  }
  const holders = Object.entries(couriers).map(([id, { leases, ...courier }]) => ({
    ...courier,
    id,
    kind: "courier",
    lanes: leases.length,
    requests: leases.map((lease) => [lease]),
  }));
  kv.put("state", { ...state, holders, withdrawn: [], unreported: [] });
};

// The places of the outbox's tuples, once nested ones are flattened. "-" is not kept.
const EVENT_FIELDS = `connection_id seq status response_status error_code retry_kind ignored_reason
  - request_seq attempt_seqs stamp next_attempt_at failure_message duplicate_of_seq payload_seq
  origin_seq parent_seq operation_id`;
const ATTEMPT_FIELDS = `connection_id seq - trigger event_seq number latency - response_status
  error_code method url body`;

const namedRecords: StorageStep = ({ sql }) => {
  const named = (tuples: unknown[][], fields: string): object[] => {
    const names = fields.split(/\s+/);
    return tuples.map((tuple) => {
      const values = tuple.toSpliced(2, 1, ...(tuple[2] as unknown[]));
      const pairs = names.map((name, place) => [name, values[place]]);
      return Object.fromEntries(pairs.filter(([name, value]) => name !== "-" && value !== null));
    });
  };
  for (const { id } of sql.exec("SELECT id FROM outbox WHERE id > 0").toArray()) {
    const { outcomes } = sql.exec("SELECT outcomes FROM outbox WHERE id = ?", id).one();
    const { events, attempts } = JSON.parse(outcomes as string);
    const records = {
      events: named(events, EVENT_FIELDS),
      attempts: named(attempts, ATTEMPT_FIELDS),
    };
    sql.exec("UPDATE outbox SET outcomes = ? WHERE id = ?", JSON.stringify(records), id);
  }
};

export const STORAGE_STEPS: StorageStep[] = [firstTables, anyNumberOfQueues, namedRecords];
