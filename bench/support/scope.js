import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";

const [children, folders] = [new Set(), new Set()];

function remove(folder) {
  rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
  folders.delete(folder);
}

// An interrupted run leaves neither servers nor gigabytes behind.
process.on("exit", () => {
  for (const child of children) child.kill("SIGINT");
  for (const folder of folders) remove(folder);
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

/** Owns the servers, processes and folders of one measurement. */
class Scope {
  #endings = [];

  onEnd(ending) {
    this.#endings.push(ending);
  }

  folder(parent = tmpdir()) {
    const folder = mkdtempSync(join(parent, "fasthook-bench-"));
    folders.add(folder);
    this.onEnd(() => remove(folder));
    return folder;
  }

  /** Starts a server, and resolves once it has printed something that matches `ready`. */
  launch(command, args, { ready, showsErrors = false, ...options }) {
    const child = spawn(command, args, { stdio: ["ignore", "pipe", "pipe"], ...options });
    const closed = new Promise((resolve) => child.on("close", resolve));
    children.add(child);
    this.onEnd(async () => {
      child.kill("SIGINT");
      await closed;
      children.delete(child);
    });
    if (showsErrors) child.stderr.on("data", (chunk) => process.stderr.write(chunk));
    return new Promise((resolve, reject) => {
      let printed = "";
      const read = (chunk) => {
        printed += chunk;
        const match = ready.exec(printed);
        if (!match) return;
        for (const stream of [child.stdout, child.stderr]) stream.off("data", read).resume();
        resolve({ pid: child.pid, match });
      };
      for (const stream of [child.stdout, child.stderr]) stream.on("data", read);
      child.on("error", reject);
      closed.then(() =>
        reject(new Error(`${basename(command)} ended before it was ready: ${printed}`)),
      );
    });
  }

  async end() {
    for (const ending of this.#endings.toReversed()) await ending();
  }
}

export async function scoped(work) {
  const scope = new Scope();
  try {
    return await work(scope);
  } finally {
    await scope.end();
  }
}
