import { type Body, MAX_BODY_BYTES } from "../model/message";
import { bodyOfBytes } from "../rules/body";
import { MemoryBudget } from "../runtime/memory-budget";
import { INLINE_BYTES } from "../store/payloads";

/** Counts a large body twice: as it was read, and as a signature check or R2 copies it. */
const LARGE_BODIES = new MemoryBudget(48 * 2 ** 20, 5000);

/**
 * Has the body in memory for as long as `use` runs; null if it is over the limit. A large one is left as bytes, and
 * waits for room first: OutOfRoom is thrown if there is none.
 */
export async function withBody<Result>(
  request: Request,
  declared: string | undefined,
  use: (body: Body | null) => Promise<Result>,
): Promise<Result> {
  const size = Number(declared ?? Number.NaN);
  if (size <= INLINE_BYTES) return use(bodyOfBytes(await request.bytes()));
  if (size > MAX_BODY_BYTES) return use(null);
  if (size > INLINE_BYTES)
    return LARGE_BODIES.use(2 * size, async () => use(await request.bytes()));
  if (!request.body) return use("");

  const reader = request.body.getReader();
  const chunks: Uint8Array[] = [];
  let received = 0;
  const endsWithin = async (limit: number): Promise<boolean> => {
    while (received <= limit) {
      const { done, value } = await reader.read();
      if (done) return true;
      chunks.push(value);
      received += value.byteLength;
    }
    return false;
  };
  if (await endsWithin(INLINE_BYTES)) return use(bodyOfBytes(Buffer.concat(chunks)));
  return LARGE_BODIES.use(2 * MAX_BODY_BYTES, async () =>
    use((await endsWithin(MAX_BODY_BYTES)) ? Buffer.concat(chunks.splice(0)) : null),
  );
}
