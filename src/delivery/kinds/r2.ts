// One object of gzipped JSON lines for each batch. Its folder is the hour of writing, not of
// receipt, so that a late retry is not put where a reader has already finished.
import { gzipSync } from "node:zlib";
import { DEFAULT_BATCH_BYTES } from "../../model/settings";
import { recordId } from "../../model/syntax/ids";
import { sha256 } from "../../rules/hash";
import { bindingOf, untilAborted } from "./binding";
import type { DestinationKind } from "./kind";

const DEFAULT_BATCH = { max_events: 1000, max_wait: 10_000, max_bytes: DEFAULT_BATCH_BYTES };

export const r2: DestinationKind = {
  sentBy: "couriers",
  batching: ({ batch }) => ({ ...DEFAULT_BATCH, ...batch }),
  async prepareBatch(context, items) {
    const { binding, prefix } = context.target.config;
    const ids = items.map(({ dispatch: { job } }) => recordId("evt", job.connectionId, job.seq));
    const now = new Date().toISOString();
    // The same events make the same name, so a batch that is written again replaces itself.
    const name = `${ids[0]}-${sha256(ids.join(), "hex").slice(0, 16)}.jsonl.gz`;
    const key = [prefix, now.slice(0, 10), now.slice(11, 13), name].filter(Boolean).join("/");
    const lines = gzipSync(items.map(({ json }) => `${json}\n`).join(""));
    const options = { httpMetadata: { contentType: "application/gzip" } };
    return {
      method: "PUT",
      url: `r2://${binding}/${key}`,
      async send(signal) {
        await untilAborted(bindingOf(context, "R2").put(key, lines, options), signal);
        return { status: 200, retryAfter: null, body: "" };
      },
    };
  },
};
