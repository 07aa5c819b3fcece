// A request as it joins the log, and as it passes between objects.

/** A message as it is stored. */
export interface Payload {
  /** A StoredHead. */
  head: string;
  /** Null when it is in R2. */
  body: string | null;
  size: number;
  object_key: string | null;
}

export interface Entry extends Payload {
  id: string;
  source_id: string;
  /** See formatFacet. */
  facet: string;
  ingested_at: number;
  origin_seq?: number | null;
  operation_id?: string | null;
  /** A RequestDetail. */
  detail?: string | null;
}

export interface LoggedEntry extends Entry {
  seq: number;
}

/** New entries of a source, and the `seq` of the request before them. */
export interface Offer {
  previous: number;
  entries: LoggedEntry[];
}

/** What routing reads of an entry's `detail`. */
export interface RoutingDetail {
  /** It waited in the spool, and so joined the log later than it was accepted. */
  spooled?: boolean;
  /** A replay is for these connections only. */
  connection_ids?: string[];
  /** A replay that stands for a first arrival is deduplicated as of this time. */
  received_at?: number;
  /** A replay whose events are sent under their own ids, not their deliveries'. */
  new_delivery_id?: true;
}

/** An accepted request on its way to the log. */
export interface Accepted extends Entry {
  /** Its nonce, if D1 could not be asked about it. It then waits in the spool until D1 can. */
  unclaimed?: { source_id: string; nonce: string; body_hash: string };
}
