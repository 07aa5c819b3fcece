import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { cpus, totalmem } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const LOOPBACK = "127.0.0.1";

export const projectPath = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const findProgram = (name, moreFolders = []) =>
  [...process.env.PATH.split(delimiter), ...moreFolders]
    .map((folder) => join(folder, name))
    .find(existsSync);

/** Resolves to the server's origin. */
export async function listen(server) {
  await once(server.listen(0, LOOPBACK, 4096), "listening");
  return `http://${LOOPBACK}:${server.address().port}`;
}

export async function freePort() {
  const server = createServer();
  const { port } = new URL(await listen(server));
  await once(server.close(), "close");
  return Number(port);
}

/** A column of `ps` for the workerd that a process has started. */
function workerdColumn(parentPid, column) {
  const table = execFileSync("ps", ["-A", "-o", `ppid=,${column}=,comm=`], { encoding: "utf8" });
  const rows = table.split("\n").map((line) => line.trim().split(/\s+/));
  return rows.find(([parent, , name]) => +parent === parentPid && name.endsWith("workerd"))[1];
}

/** Resident memory. */
export const workerdMegabytes = (parentPid) => workerdColumn(parentPid, "rss") / 1024;

export const workerdCpuSeconds = (parentPid) =>
  workerdColumn(parentPid, "time")
    .split(":")
    .reduce((seconds, part) => 60 * seconds + Number(part), 0);

export function describeMachine() {
  const hardware = `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${hardware}, ${process.platform}, Node ${process.versions.node}`;
}
