import { ofChunkBefore } from "../chunks/locate";
import { raw, type Sql, sql } from "../sql";
import { stateNumber } from "../state";

export const ofLastChunk = (column: string, sourceId: Sql): Sql =>
  ofChunkBefore(column, raw("'requests'"), sourceId, raw("9e15"));

/** The `seq` of a source's latest request, or one that none of its requests is beyond. */
export const latestSeq = (sourceId: Sql): Sql =>
  sql`max(coalesce(${ofLastChunk("last_key", sourceId)}, 0),
    (SELECT coalesce(max(seq), 0) FROM format1_requests))`;

/** Every request that a source gets from now on has a `seq` beyond this. */
export const logHead = (sourceId: Sql): Sql =>
  sql`max(${latestSeq(sourceId)}, ${stateNumber("log_floor")})`;
