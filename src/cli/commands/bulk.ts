import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import type { BulkOperation, BulkSubject, DryRun } from "../../model/schemas/recovery";
import { isJsonObject, type JsonObject } from "../../model/syntax/json";
import { type Client, pathSegment } from "../client";
import { addFlags } from "../filters";
import { FLAGS, type Flag } from "../flags.static";
import { addBodyOptions, readBody } from "../input";
import { counted, print, wantsTables, warn } from "../terminal/output";
import { endpoint, group, runs } from "./define";

const POLL_MS = 500;

const isDryRun = ({ dry_run }: JsonObject): boolean =>
  /^(true|1|yes|on|y|enabled)$/i.test(`${dry_run}`);

/** Flags join the filter in whichever of the two shapes the body has. */
function withFlags(body: JsonObject, flags: Record<string, string>): JsonObject {
  if (!isJsonObject(body.filter)) return { ...body, ...flags };
  const { type, dry_run, new_delivery_id, ...filter } = flags;
  const beside = Object.entries({ type, dry_run, new_delivery_id }).filter(([, value]) => value);
  return {
    ...body,
    ...Object.fromEntries(beside),
    filter: { ...body.filter, ...filter },
  } as JsonObject;
}

interface OnceCall {
  body: JsonObject;
  headers?: Record<string, string>;
  params?: Record<string, string>;
}

/** For a call that takes an Idempotency-Key. Returns the function that reads the options. */
export function addOnceOptions(command: Command, flags: Flag[]): () => Promise<OnceCall> {
  addBodyOptions(command).option(
    "--idempotency-key <key>",
    "do it once, however often this is run",
  );
  const given = addFlags(command, flags);
  return async () => {
    const key: string | undefined = command.opts().idempotencyKey;
    const headers = key === undefined ? undefined : { "idempotency-key": key };
    return { body: withFlags(await readBody(command), given()), headers };
  };
}

export const addWatchOption = (command: Command): Command =>
  command.option("--watch", "wait for it to finish");

export async function startOperation(
  command: Command,
  client: Client,
  subject: BulkSubject,
  path: string,
  call: OnceCall,
): Promise<unknown> {
  if (command.opts().watch && isDryRun(call.body))
    throw new Error("A dry run starts nothing to watch. Pass --dry-run or --watch.");
  const started = await client.request<{ id: string }>("POST", path, call);
  if (!command.opts().watch) return started;
  return watch(command, client, `/${subject}/bulk_operations/${started.id}`);
}

/** A script that has no terminal to answer on goes ahead. */
async function confirmErasure(client: Client, path: string, body: JsonObject): Promise<void> {
  const isErasure = `${body.type}`.trim().toLowerCase() === "request_bulk_erase";
  if (!isErasure || isDryRun(body) || !process.stdin.isTTY) return;
  const { total_count, partial } = await client.request<DryRun>("POST", path, {
    body: { ...body, dry_run: true },
  });
  const { confirm } = await import("../terminal/prompt");
  const requests = `${partial ? "more than " : ""}${counted(total_count, "request")}`;
  await confirm(`Erase ${requests} on ${client.url}, with all that came of them, for good?`);
}

/** Draws a progress bar on a terminal; otherwise returns the finished operation. */
async function watch(
  command: Command,
  client: Client,
  path: string,
): Promise<BulkOperation | undefined> {
  const views = wantsTables(command) ? await import("../terminal/views") : undefined;
  let operation: BulkOperation;
  for (; ; await sleep(POLL_MS)) {
    operation = await client.request("GET", path);
    if (views && process.stdout.isTTY)
      process.stdout.write(`\r${views.progressBar(operation)}\x1b[K`);
    if (operation.status !== "PLANNED" && operation.status !== "RUNNING") break;
  }
  if (views) print(process.stdout.isTTY ? "" : views.progressBar(operation));
  if (operation.status === "FAILED" || operation.failed_count > 0) {
    const { failed_count, total_count, failure_message } = operation;
    warn(`${failed_count} of ${total_count} failed. ${failure_message ?? ""}`);
    process.exitCode = 1;
  }
  return views ? undefined : operation;
}

export function addBulkCommands(parent: Command, subject: BulkSubject): void {
  const path = `/${subject}/bulk_operations`;
  const filter =
    subject === "events"
      ? "--destination-id app --status failed"
      : "--source-id shop --status rejected";
  const bulk = group(
    parent,
    "bulk-operations",
    `Act on all the ${subject} that match a filter`,
    `${subject} bulk-operations create ${filter} --from now-2h --dry-run`,
    `${subject} bulk-operations create --json-file window.json --watch`,
  );
  endpoint(bulk, "list", "List operations", {
    path,
    flags: FLAGS.bulkList,
    view: "bulkOperations",
  });

  const create = addWatchOption(
    bulk.command("create").description("Start one: a retry, unless --type says otherwise"),
  );
  if (subject === "requests") create.option("--yes", "erase without asking");
  const given = addOnceOptions(create, FLAGS[subject].bulk);
  runs(create, async (client) => {
    const call = await given();
    if (!create.opts().yes) await confirmErasure(client, path, call.body);
    return startOperation(create, client, subject, path, call);
  });

  endpoint(bulk, "get <id>", "Show one", { path: `${path}/*` });
  const watcher = bulk
    .command("watch <id>")
    .description("Wait for it to finish; exits 1 if any item failed");
  runs(watcher, (client, id) => watch(watcher, client, `${path}/${pathSegment(id)}`));
  endpoint(bulk, "cancel <id>", "Stop it, and withdraw the replays that wait", {
    method: "POST",
    path: `${path}/*/cancel`,
  });
}
