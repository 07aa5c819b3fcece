const ALPHABET = "0123456789abcdefghijklmnopqrstuv";
const SEQ_DIGITS = 11;
const pool = new Uint8Array(4096);
let used = pool.length;

/**
 * Five unguessable bits per character. Randomness is drawn in bulk: a call per request shows in a
 * profile.
 */
export function randomText(length: number): string {
  if (used + length > pool.length) {
    crypto.getRandomValues(pool);
    used = 0;
  }
  let text = "";
  for (const end = used + length; used < end; used++) text += ALPHABET[(pool[used] as number) & 31];
  return text;
}

export const newId = (prefix: "src" | "des" | "web" | "trs" | "bch" | "key" | "alt"): string =>
  `${prefix}_${randomText(12)}`;

/** Time first, so that the id index grows at its end. */
export const newRequestId = (now: number): string => `req_${now.toString(36)}${randomText(14)}`;

/** The built-in source on which alerts arrive as webhooks. */
export const ALERTS_SOURCE_ID = "src_alerts";

export const looksLikeId = (text: string): boolean =>
  /^(src|des|web|trs)_[0-9a-v]{12}$/.test(text) || text === ALERTS_SOURCE_ID;

/** Where an event, attempt or execution is stored. `seq` is its creation time in microseconds. */
export interface RecordKey {
  connectionId: string;
  seq: number;
}

export type RecordPrefix = "evt" | "att" | "exe";

/** These ids spell out their primary key, which saves an index. */
export const recordId = (prefix: RecordPrefix, connectionId: string, seq: number): string =>
  `${prefix}_${seq.toString(36).padStart(SEQ_DIGITS, "0")}${connectionId.slice("web_".length)}`;

export function parseRecordId(prefix: RecordPrefix, id: string): RecordKey | null {
  const [, seq, connection] =
    new RegExp(`^${prefix}_([0-9a-z]{${SEQ_DIGITS}})([0-9a-z]+)$`).exec(id) ?? [];
  const key = { connectionId: `web_${connection}`, seq: Number.parseInt(seq ?? "", 36) };
  return Number.isSafeInteger(key.seq) ? key : null;
}

export const seqToMs = (seq: number): number => Math.floor(seq / 1000);
