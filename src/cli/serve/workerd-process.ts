import { type ChildProcess, spawn } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";

/** Node announces a child before it calls this method on it. */
type Unstarted = ChildProcess & { spawn(options: object): unknown };

/** Miniflare keeps its workerd process to itself, so this notes the one that `start` spawns. */
export async function captureWorkerd(start: () => Promise<void>): Promise<ChildProcess> {
  const children: ChildProcess[] = [];
  const note = (message: unknown): void => {
    const child = (message as { process: Unstarted }).process;
    children.push(child);
    if (process.platform === "win32") return;
    // In a process group of its own it outlives a Ctrl-C, and can finish its sends.
    const launch = child.spawn.bind(child);
    child.spawn = (options) => launch({ ...options, detached: true });
  };
  subscribe("child_process", note);
  try {
    await start();
  } finally {
    unsubscribe("child_process", note);
  }
  const workerd = children.findLast((child) => child.spawnargs.includes("serve"));
  if (!workerd) throw new Error("workerd did not start.");
  return workerd;
}

/**
 * If this process is killed outright, workerd must not live on with the port and an unlocked data
 * folder.
 */
export function endWithThisProcess(workerd: ChildProcess): void {
  if (process.platform === "win32") return; // There, children already end with their parent.
  const guard = spawn("/bin/sh", ["-c", `read _; kill -9 ${workerd.pid}`], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  workerd.once("exit", () => guard.kill("SIGKILL"));
}
