import { type ChildProcess, spawn } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";

/** Miniflare keeps its workerd process to itself, so this notes the one that `start` spawns. */
export async function captureWorkerd(start: () => Promise<void>): Promise<ChildProcess> {
  const children: ChildProcess[] = [];
  const note = (message: unknown): void =>
    void children.push((message as { process: ChildProcess }).process);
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

/** If this process is killed outright, workerd must not live on with the port and an unlocked data folder. */
export function endWithThisProcess(workerd: ChildProcess): void {
  if (process.platform === "win32") return; // There, children already end with their parent.
  const guard = spawn("/bin/sh", ["-c", `read _; kill -9 ${workerd.pid}`], {
    stdio: ["pipe", "ignore", "ignore"],
  });
  workerd.once("exit", () => guard.kill("SIGKILL"));
}
