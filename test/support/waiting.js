const PATIENCE_MS = 30_000;

export const sleep = (ms) => scheduler.wait(ms);

/** Reads until the value passes `isReady`, and returns that value. */
export async function until(read, isReady = Boolean) {
  const startedAt = Date.now();
  const failure = new Error();
  for (;;) {
    const value = await read();
    if (isReady(value)) return value;
    const waited = Date.now() - startedAt;
    if (waited > PATIENCE_MS) {
      const seen = JSON.stringify(value)?.slice(0, 3000);
      failure.message = `Gave up waiting for ${isReady}. Last seen: ${seen}`;
      throw failure;
    }
    await sleep(Math.min(20 + waited / 5, 250));
  }
}

/** How long a test watches for something that must not happen. */
export const QUIET_MS = 300;
