// Measures isolates through V8's inspector: the JavaScript heap and the bytes of array buffers.
// WebAssembly memory is not reported there.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";

const SAMPLE_MS = 50;

/**
 * Calls `onSample` with the bytes that a worker's isolate holds, until the runtime stops. A reading
 * above `collectAbove` is taken again after a garbage collection, as Cloudflare would collect
 * first. The collection runs with the isolate's next request, which `poke` makes.
 */
export async function watchMemory(miniflare, name, { collectAbove, poke, onSample }) {
  const socket = new WebSocket(new URL(`/core:user:${name}`, await miniflare.getInspectorURL()));
  await once(socket, "open");
  const waiting = new Map();
  let lastId = 0;
  socket.on("error", () => {});
  socket.on("message", (text) => {
    const { id, result } = JSON.parse(text);
    waiting.get(id)?.(result);
    waiting.delete(id);
  });
  const ask = (method) =>
    new Promise((resolve) => {
      waiting.set(++lastId, resolve);
      socket.send(JSON.stringify({ id: lastId, method }), () => {});
    });
  const read = async () => {
    const { usedSize, backingStorageSize } = await ask("Runtime.getHeapUsage");
    return usedSize + backingStorageSize;
  };
  const collect = async () => {
    let isDone = false;
    void ask("HeapProfiler.collectGarbage").then(() => (isDone = true));
    while (!isDone && socket.readyState === WebSocket.OPEN)
      await Promise.allSettled([poke(), sleep(1)]);
  };
  void (async () => {
    for (; socket.readyState === WebSocket.OPEN; await sleep(SAMPLE_MS)) {
      const bytes = await read();
      onSample(bytes > collectAbove ? await collect().then(read) : bytes);
    }
  })();
}
