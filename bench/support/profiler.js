import { once } from "node:events";
import WebSocket from "ws";
import { LOOPBACK } from "./machine.js";

/** The V8 profile of a Worker while `work` runs. */
export async function profileWorker({ inspectorPort, name, intervalMicroseconds }, work) {
  const socket = new WebSocket(`ws://${LOOPBACK}:${inspectorPort}/core:user:${name}`, {
    maxPayload: 0,
  });
  await once(socket, "open");
  let lastId = 0;
  const call = (method, params) =>
    new Promise((resolve, reject) => {
      const id = ++lastId;
      const onClose = () => reject(new Error(`The inspector closed during ${method}`));
      socket.once("close", onClose).on("message", (text) => {
        const answer = JSON.parse(text);
        if (answer.id !== id) return;
        if (answer.error) reject(new Error(`${method}: ${answer.error.message}`));
        else resolve(answer.result);
      });
      socket.send(JSON.stringify({ id, method, params }));
    });
  try {
    await call("Profiler.enable");
    await call("Profiler.setSamplingInterval", { interval: intervalMicroseconds });
    await call("Profiler.start");
    await work();
    return (await call("Profiler.stop")).profile;
  } finally {
    socket.close();
  }
}

/** `{name, ms, samples}` per function, the most sampled first. */
export function selfTimes({ nodes, samples, timeDeltas }) {
  const frames = new Map(nodes.map(({ id, callFrame }) => [id, callFrame]));
  const functions = new Map();
  for (const [position, id] of samples.entries()) {
    const { functionName, url, lineNumber } = frames.get(id);
    const place = url ? ` ${url.split("/").at(-1)}:${lineNumber + 1}` : "";
    const name = (functionName || "(anonymous)") + place;
    if (!functions.has(name)) functions.set(name, { name, ms: 0, samples: 0 });
    functions.get(name).ms += timeDeltas[position] / 1000;
    functions.get(name).samples++;
  }
  return [...functions.values()].sort((a, b) => b.samples - a.samples);
}
