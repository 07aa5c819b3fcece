// The providers. As real ones do, they send again until they get a 200.
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { range, until } from "../support/loopback.js";
import { digestOf } from "../support/receiver.js";
import { repeat } from "./acting.js";

export const ISOLATES = 3;
const LARGE = "x".repeat(140_000);
const asJson = (fields) => ({ body: JSON.stringify(fields) });

/**
 * `encode` turns the fields into `{body, headers}`. Resolves to the webhook once it is accepted.
 */
export async function send(world, random, source, fields, encode = asJson) {
  const n = ++world.sentCount;
  const numbered = { n, ref: `ref${n}end`, ...fields };
  const { body, headers } = encode(numbered);
  const webhook = { source, ...numbered, digest: digestOf(body), sentAt: Date.now() };
  webhook.id = await until("a webhook is accepted", async () => {
    const isolate = random.between(0, ISOLATES - 1);
    webhook.sentAt = Date.now();
    const { id, status, text } = await world.instance.post(source, body, { isolate, headers });
    if (status >= 400 && status < 500) throw new Error(`A webhook got ${status}: ${text}`);
    return id;
  });
  return { ...webhook, acceptedAt: Date.now() };
}

/** One key's orders, each sent once the one before is acknowledged. */
export const orderSender = (key) => (world, random) =>
  repeat(world, random, 1200, async () => {
    const fields = { key, noise: random.chance(0.2), padding: random.chance(0.06) ? LARGE : "" };
    world.webhooks.push(await send(world, random, world.sources.orders, fields));
  });

/** Bursts of sign-ups, some of them repeats. */
export async function signupSender(world, random) {
  const sending = [];
  const signUp = () =>
    send(world, random, world.sources.signups, {
      key: random.between(0, 80),
      tenant: random.pick([0, 0, 1, 2]),
    });
  await repeat(world, random, 1000, () =>
    sending.push(...range(random.pick([1, 1, 3, 12])).map(signUp)),
  );
  world.webhooks.push(...(await Promise.all(sending)));
}

const compressed =
  (encoding, compress, padding = 0) =>
  (fields) => ({
    body: compress(JSON.stringify({ ...fields, padding: " ".repeat(padding) })),
    headers: { "content-encoding": encoding },
  });
const typed = (type, bodyOf) => (fields) => ({
  body: bodyOf(JSON.stringify(fields)),
  headers: { "content-type": type },
});

const READABLE = [
  compressed("gzip", gzipSync),
  compressed("gzip", gzipSync, 9e6),
  compressed("deflate", deflateSync),
  compressed("br", brotliCompressSync),
  typed("application/json; charset=utf-16le", (text) => Buffer.from(text, "utf16le")),
  typed("application/json", (text) => text.padEnd(3e6)),
];
const UNREADABLE = [
  compressed("gzip", gzipSync, 12e6),
  compressed("gzip", (text) => gzipSync(text).subarray(0, -12)),
  compressed("br", (text) => `not brotli ${text}`),
  typed("application/json", (text) => text.slice(0, -1)),
  typed("application/json", (text) => "[".repeat(5000) + text + "]".repeat(5000)),
  typed("multipart/form-data; boundary=absent", (text) => `--other ${text}`),
  typed("application/octet-stream", (text) => Buffer.from(`\xff\x00${text}\xfe`, "latin1")),
];

/** Compressed, huge and undecodable bodies. A body filter must drop just those it cannot read. */
export const oddSender = (world, random) =>
  repeat(world, random, 1200, async () => {
    const noise = random.chance(0.5);
    const encode = random.pick(noise ? UNREADABLE : READABLE);
    const fields = { noise, padding: true };
    world.webhooks.push(await send(world, random, world.sources.odd, fields, encode));
  });
