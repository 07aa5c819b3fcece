import type { Env } from "../../env";
import { notFound, Refusal } from "../../model/refusal";
import { isoTime } from "../../model/schemas/common";
import { DEFAULT_DESTINATION_CONFIG } from "../../model/schemas/destinations";
import type { Identity } from "../../model/schemas/keys";
import type { Listener } from "../../model/schemas/listeners";
import type { Rule } from "../../model/schemas/rules";
import { randomText } from "../../model/syntax/ids";
import { stringifyJson } from "../../model/syntax/json";
import type { SourceRow } from "../../store/settings/kinds";
import {
  allListeners,
  createListener,
  findListener,
  type ListenerRow,
} from "../../store/settings/listeners";
import { publishSettings } from "../../upkeep/publish";
import { entryFor } from "../audit/actions";
import type { Call } from "../route";

/** Each makes an event of every webhook, and making one takes no right to write. */
const MAX_LISTENERS = 50;
/** The longest there is, for a local server that stands at a breakpoint. */
const TIMEOUT_MS = 90_000;

export const listenerModel = (row: ListenerRow): Listener => ({
  id: row.destination_id,
  connection_id: row.connection_id,
  source_id: row.source_id,
  owns_source: Boolean(row.owns_source),
  expires_at: isoTime(row.expires_at),
});

interface Purpose {
  command: "listen" | "doctor";
  source: string | Partial<SourceRow>;
  rules: Rule[];
  lease: number;
}

export async function startListener(
  call: Call,
  { command, source, rules, lease }: Purpose,
): Promise<Listener> {
  const { env, caller } = call;
  const entry = entryFor(command === "listen" ? "listener.started" : "probe.started", call);
  if ((await allListeners(env.DB)).length >= MAX_LISTENERS) {
    const message = `An instance takes ${MAX_LISTENERS} listeners at once. Stop one first.`;
    throw new Refusal(409, "too_many_listeners", message);
  }
  const named = {
    name: `${command}-${randomText(8)}`,
    description: `Lasts while ${caller.name} runs \`fasthook ${command}\``,
  };
  const row = await createListener(
    env.DB,
    {
      owner: caller.id,
      expires_at: Date.now() + lease,
      source: typeof source === "string" ? source : { ...named, ...source },
      destination: {
        ...named,
        type: command === "listen" ? "CLI" : "MOCK_API",
        config: { ...DEFAULT_DESTINATION_CONFIG, timeout: TIMEOUT_MS },
      },
      connection: { ...named, rules: stringifyJson(rules) },
    },
    entry,
  );
  if (!row) throw notFound("source", `${source}`);
  await publishSettings(env);
  return listenerModel(row);
}

export function requireOwner(caller: Identity, listener: ListenerRow | null): void {
  if (!listener || caller.admin || listener.owner === caller.id) return;
  throw new Refusal(403, "not_your_listener", "This listener belongs to another key.");
}

export async function ownListener(env: Env, caller: Identity, id: string): Promise<ListenerRow> {
  const listener = await findListener(env.DB, id);
  if (!listener) throw notFound("listener", id);
  requireOwner(caller, listener);
  return listener;
}
