// Shared by the script that writes the fixture and the test that reads it.
import { createHmac } from "node:crypto";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { ADMIN_KEY } from "../faults/support/client.js";
import { digestOf } from "../faults/support/receiver.js";

const FOLDER = fileURLToPath(new URL("../fixtures/0.1.0", import.meta.url));
/** Holds data/ and backup/. */
export const ARCHIVE = join(FOLDER, "stored.tar.gz");
/** What 0.1.0's API answered about them, and the ids that the test needs. */
export const RECORDED = join(FOLDER, "recorded.json.gz");

/** Neither retention nor the dedup window may run out as the fixture ages. */
export const CENTURY_DAYS = 36_500;
export const SOURCE_SECRET = "the-source-secret";
export const TOKEN = "the-destination-token";

export const signed = (body, secret = SOURCE_SECRET) => ({
  headers: { "x-signature": createHmac("sha256", secret).update(body).digest("hex") },
});

/** Opens the D1 database and R2 bucket of a stopped data folder, in which no Worker then runs. */
export async function withStores(data, use) {
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      cf: false,
      modules: true,
      script: "",
      resourcePersistencePath: data,
      d1Databases: ["DB"],
      r2Buckets: { BUCKET: "fasthook" },
    }),
  );
  try {
    return await use(await miniflare.getD1Database("DB"), await miniflare.getR2Bucket("BUCKET"));
  } finally {
    await miniflare.dispose();
  }
}

/** An answer, without what may differ between two runs: cursors, and the servers' ports. */
export async function answerTo(serve, path) {
  const headers = { authorization: `Bearer ${ADMIN_KEY}` };
  const response = await fetch(`${serve.url}/v1${path}`, { headers });
  const { status } = response;
  const bytes = Buffer.from(await response.arrayBuffer());
  if (path.endsWith("raw_body") && response.ok) return { status, digest: digestOf(bytes) };
  const text = `${bytes}`.replaceAll(/127\.0\.0\.1:\d+/g, "127.0.0.1");
  const { next, next_cursor, pagination, ...body } = JSON.parse(text);
  return response.ok ? { status, body } : { status };
}
