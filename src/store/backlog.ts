import { IS_WAITING } from "./facets";
import { EVENTS } from "./lanes";
import { among, sql } from "./sql";
import { countRecords } from "./tally";

export const countWaiting = (db: D1Database, connectionIds: string[]): Promise<number> =>
  countRecords(db, { ledger: EVENTS, owners: sql`id IN ${among(connectionIds)}`, facets: IS_WAITING }, {});
