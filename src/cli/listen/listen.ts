// `fasthook listen`: a temporary route and a tunnel for each source, and a line for each webhook.
import type { Source } from "../../client/api.generated";
import type { Data } from "../../model/schemas/history";
import type { Filter } from "../../model/schemas/rules";
import { eventType } from "../../model/syntax/event-type";
import { stringifyJson } from "../../model/syntax/json";
import { bodyOfBase64 } from "../../rules/body";
import { describeMessage } from "../../rules/envelope";
import type { Client } from "../client";
import { parseJsonInput } from "../input";
import { providerOf } from "../terminal/labels";
import { print, safeLine, warn } from "../terminal/output";
import { paint } from "../terminal/style";
import {
  describeResult,
  parseTarget,
  type TunnelRequest,
  type TunnelResult,
} from "../tunnel/forward";
import { stayAttached } from "../tunnel/link";
import { TemporaryRoute } from "./route";

const STOP_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];
const CTRL_C = "\x03";
const MAX_REPLY_LENGTH = 200;

export interface ListenOptions {
  to: string;
  sources: string[];
  filter?: string;
  asJson: boolean;
}

async function chooseSources(client: Client, given: string[]): Promise<Source[]> {
  if (given.length > 0) {
    const found = await Promise.all(
      given.map((id) => client.GET("/sources/{id}", { params: { id } })),
    );
    return [...new Map(found.map((source) => [source.id, source])).values()];
  }
  const all = (await client.listAll("/sources")).filter(({ type }) => type !== "ALERTS");
  if (all.length === 1) return all;
  if (all.length === 0)
    throw new Error("There is no source. Run: fasthook sources create --name shop");
  throw new Error(`Name a source after the port: ${all.map(({ name }) => name).join(", ")}`);
}

function typeOf(source: Source, request: TunnelRequest): string {
  const { method, path, query, headers, body, bodyBase64 } = request;
  const content = bodyBase64 ? bodyOfBase64(bodyBase64) : (body ?? "");
  const message = describeMessage({ method, path, query: query ?? "", headers, body: content });
  return eventType(message as Data, providerOf(source.type));
}

function lineOf(
  source: Source,
  request: TunnelRequest,
  result: TunnelResult,
  ms: number,
  asJson: boolean,
): string {
  const [at, type] = [new Date(), typeOf(source, request)];
  if (asJson) {
    const status = result.status || null;
    return safeLine(
      stringifyJson({ at, source: source.name, type, status, ms, event_id: request.eventId }),
    );
  }
  const isSuccess = result.status >= 200 && result.status < 300;
  const outcome = paint(isSuccess ? "green" : "red", safeLine(describeResult(result)));
  const what = safeLine(`${source.name}  ${type.padEnd(24)}`);
  const line = `${paint("dim", at.toTimeString().slice(0, 8))}  ${what}  ${outcome}  ${ms} ms`;
  const reply = result.body.slice(0, MAX_REPLY_LENGTH).replace(/\s+/g, " ").trim();
  if (isSuccess || !result.status || !reply) return line;
  return `${line}\n${" ".repeat(10)}${paint("dim", safeLine(reply))}`;
}

/** Returns the function that gives the keyboard back. */
function readKeys(onKey: (key: string) => void): () => void {
  if (!process.stdin.isTTY) return () => {};
  process.stdin.setRawMode(true).setEncoding("utf8");
  // A terminal that was closed gives errors, and SIGHUP ends the command.
  process.stdin.on("error", () => {}).on("data", (keys: string) => [...keys].forEach(onKey));
  return () => void process.stdin.setRawMode(false).pause();
}

export async function listen(client: Client, options: ListenOptions): Promise<void> {
  // A bare word would pass for a host's name.
  if (/^(?!localhost$)[a-z][\w-]*$/i.test(options.to))
    throw new Error(`The port comes first: fasthook listen 3000 ${options.to}`);
  const target = parseTarget(options.to, "The first argument");
  const filter =
    options.filter === undefined ? undefined : await parseJsonInput(options.filter, "--filter");
  const sources = await chooseSources(client, options.sources);
  const routes = sources.map((source) => new TemporaryRoute(client, source, filter as Filter));

  const stopping = new AbortController();
  const stop = (): void => stopping.abort();
  for (const signal of STOP_SIGNALS) process.once(signal, stop);
  let replayLast = async (): Promise<void> => warn("There is nothing to replay yet.");
  const releaseKeys = readKeys((key) => {
    if (key === "r") replayLast().catch((error) => warn(error.message));
    if (key === "q" || key === CTRL_C) stop();
  });

  let opened = 0;
  const follow = (route: TemporaryRoute): Promise<void> =>
    stayAttached(client, {
      target,
      signal: stopping.signal,
      destinationId: () => route.ensure(),
      renew: () => route.renew(),
      onOpen() {
        const { name, url, disabled_at } = route.source;
        warn(`Listening: ${name} → ${target.href}${url ? `\n  Senders post to ${url}` : ""}`);
        if (disabled_at) warn("  It is disabled, so it rejects what they post.");
        if (++opened === routes.length && process.stdin.isTTY)
          warn("Press r to replay the last webhook, and q to stop.");
      },
      onDelivery(request, result, ms) {
        replayLast = () => route.replay(request.eventId);
        print(lineOf(route.source, request, result, ms, options.asJson));
      },
    }).finally(stop);

  const endings = await Promise.allSettled(routes.map(follow));
  releaseKeys();
  await Promise.all(routes.map((route) => route.end()));
  const failure = endings.find((ending) => ending.status === "rejected");
  if (failure) throw failure.reason;
  // A delivery may still be waiting for the local server.
  process.exit();
}
