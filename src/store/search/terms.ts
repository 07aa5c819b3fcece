// The index holds keyed hashes of values. Its objects are named after the key, so a new key, as
// after a restore, means a new and empty index.

import { createCipheriv, createHash } from "node:crypto";
import { crc32 } from "node:zlib";
import { type Env, objectNamed } from "../../env";
import type { SearchIndexCalls } from "../../model/rpc/search-calls";
import { type Sql, sql } from "../sql";

/** About 20 million requests, and 3 of an object's 10 GB. */
export const DOCUMENTS_PER_OBJECT = 10_000;

/** A chunk's `indexed`. A search opens all that are not DONE. */
export const INDEXED = { PENDING: 0, DONE: 1, TOO_LARGE: 2, STARTED: 3 } as const;

const BLOCK_BYTES = 16;
const TERM_BYTES = 5;

/**
 * A checksum of each value, all encrypted in one call: an HMAC per value would take ten times as
 * long. Two values with one term only make a search open a chunk in vain.
 *
 * A value that is only in redacted fields has another term, which only the admin key searches for.
 * Otherwise the time that a search takes would confirm a guess at it.
 */
export function termsOf(key: string, values: string[], redacted = false): string[] {
  const blocks = new DataView(new ArrayBuffer(values.length * BLOCK_BYTES));
  values.forEach((value, position) => {
    blocks.setUint32(position * BLOCK_BYTES, crc32(value));
    blocks.setUint32(position * BLOCK_BYTES + 4, value.length);
    blocks.setUint8(position * BLOCK_BYTES + 8, Number(redacted));
  });
  const cipher = createCipheriv("aes-256-ecb", Buffer.from(key, "hex"), Buffer.alloc(0));
  const hex = cipher.update(blocks).toString("hex");
  return values.map((_, position) =>
    hex.slice(2 * position * BLOCK_BYTES, 2 * (position * BLOCK_BYTES + TERM_BYTES)),
  );
}

export const partOf = (document: number): number => Math.floor(document / DOCUMENTS_PER_OBJECT);

export function indexObject(
  env: Env,
  key: string,
  part: number,
): DurableObjectStub<SearchIndexCalls> {
  const name = createHash("sha256").update(key).digest("hex").slice(0, 16);
  return objectNamed(env, env.SEARCH, `${name}-${part}`);
}

/** For when a source redacts other fields. Meanwhile searches open its chunks. */
export const reindexSource = (id: string): Sql =>
  sql`UPDATE chunks INDEXED BY chunks_key SET indexed = ${INDEXED.PENDING}
    WHERE collection = 'requests' AND owner = ${id} AND document IS NOT NULL`;
