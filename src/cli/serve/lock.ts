import { createHash } from "node:crypto";
import { once } from "node:events";
import { realpathSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { errorCode } from "../files";

const MAX_SOCKET_PATH_BYTES = 100;

function socketPath(dataDir: string): string {
  const inside = join(realpathSync(dataDir), "serve.lock");
  const name = `fasthook-${createHash("sha256").update(inside).digest("hex").slice(0, 16)}.lock`;
  if (process.platform === "win32") return `\\\\.\\pipe\\${name}`;
  return Buffer.byteLength(inside) <= MAX_SOCKET_PATH_BYTES ? inside : join(tmpdir(), name);
}

async function isHeld(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return true;
  } catch (error) {
    if (["ENOENT", "ECONNREFUSED"].includes(errorCode(error) ?? "")) return false;
    throw error;
  } finally {
    socket.destroy();
  }
}

/**
 * Claims a data folder and returns the function that frees it. The lock is a listening socket:
 * unlike a process id in a file, it stops answering the moment its owner dies.
 */
export async function lockDataDir(dataDir: string): Promise<() => void> {
  const path = socketPath(dataDir);
  const server = createServer((socket) => socket.destroy()).unref();
  const listen = (): Promise<unknown> => once(server.listen(path), "listening");
  try {
    await listen();
  } catch (error) {
    if (errorCode(error) !== "EADDRINUSE") throw error;
    if (await isHeld(path)) {
      throw new Error(
        `Another fasthook is using the data folder ${dataDir}. Stop it, or pass another --data.`,
      );
    }
    rmSync(path, { force: true });
    await listen();
  }
  return () => void server.close();
}

/** Fails in plain words where workerd would fail with a C++ trace. */
export async function checkPortIsFree(host: string, port: number): Promise<void> {
  const server = createServer();
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw new Error(
      errorCode(error) === "EADDRINUSE"
        ? `Port ${port} on ${host} is already in use. Free it, or pass another --port.`
        : `Cannot listen on ${host}, port ${port} (${errorCode(error)}). Check --host and --port.`,
    );
  }
  await once(server.close(), "close");
}
