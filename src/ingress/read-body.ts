import { type Body, MAX_BODY_BYTES } from "../model/message";
import { bodyOfBytes } from "../rules/body";
import { isolateMemory, type Share, UPLOADS_CEILING } from "../runtime/memory-budget";
import { within } from "../runtime/waiting";
import { INLINE_BYTES } from "../store/payloads";

/** Joining the chunks, a signature check and R2 each make a copy, one after the other. */
const COPIES = 2;
const ROOM_PATIENCE_MS = 5000;
/** An upload that holds memory and sends nothing for this long is given up. */
const STALL_MS = 10_000;

/**
 * Has the body in memory for as long as `use` runs; null if it is over the limit. A large one is
 * left as bytes, and takes its share of memory as they arrive: a size that is only declared costs
 * others nothing. Throws OutOfRoom if there is none.
 */
export async function withBody<Result>(
  request: Request,
  declared: string | undefined,
  use: (body: Body | null) => Promise<Result>,
): Promise<Result> {
  const size = Number(declared ?? Number.NaN);
  if (size <= INLINE_BYTES) return use(bodyOfBytes(new Uint8Array(await request.arrayBuffer())));
  if (size > MAX_BODY_BYTES) return use(null);
  if (!request.body) return use("");
  const share = isolateMemory.share(UPLOADS_CEILING);
  try {
    return await use(await readStream(request.body.getReader(), share));
  } finally {
    share.resize(0);
  }
}

async function readStream(
  reader: ReadableStreamDefaultReader<Uint8Array>,
  share: Share,
): Promise<Body | null> {
  const chunks: Uint8Array[] = [];
  let [received, reserved] = [0, INLINE_BYTES];
  while (received <= MAX_BODY_BYTES) {
    if (received > reserved) {
      await share.grow(COPIES * INLINE_BYTES, ROOM_PATIENCE_MS);
      reserved += INLINE_BYTES;
      continue;
    }
    const { done, value } = await within(STALL_MS, reader.read());
    if (done) {
      const bytes = Buffer.concat(chunks);
      return received <= INLINE_BYTES ? bodyOfBytes(bytes) : bytes;
    }
    chunks.push(value);
    received += value.byteLength;
  }
  return null;
}
