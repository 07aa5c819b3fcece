import type { Command } from "commander";
import { examples } from "../arguments";
import { type Client, pathSegment, type Query, withPayloads } from "../client";
import { addFlags } from "../filters";
import type { Flag } from "../flags.static";
import { addBodyOptions, readBody } from "../input";
import { clientFor } from "../target";
import { wantsTables } from "../terminal/output";
import { show, type View } from "../terminal/show";

export function group(
  parent: Command,
  name: string,
  description: string,
  ...usage: string[]
): Command {
  return parent
    .command(name)
    .description(description)
    .addHelpText("after", examples(...usage));
}

/** Gives a command its work. What that returns is shown, unless it is undefined. */
export function runs(
  command: Command,
  work: (client: Client, ...args: string[]) => Promise<unknown>,
  view?: View,
): Command {
  return command.action(async () => {
    const client = clientFor(command);
    const result = await work(client, ...command.args);
    if (result !== undefined) await show(command, result, view, client);
  });
}

interface Endpoint {
  /** GET by default. */
  method?: "POST" | "PUT" | "DELETE";
  /** Each `*` takes the next argument. */
  path: string;
  /** Sent as the query. */
  flags?: Flag[];
  /** Whether it takes --json and --json-file. */
  body?: boolean;
  view?: View;
}

/** A command that is one call of the API. */
export function endpoint(
  parent: Command,
  usage: string,
  description: string,
  spec: Endpoint,
): Command {
  const command = parent.command(usage).description(description);
  const given = addFlags(command, spec.flags ?? []);
  if (spec.body) addBodyOptions(command);
  const work = async (client: Client, ...args: string[]): Promise<unknown> => {
    const path = spec.path.replaceAll("*", () => pathSegment(args.shift() ?? ""));
    const body = spec.body ? await readBody(command) : undefined;
    const call = (more: Query = {}): Promise<unknown> =>
      client.request(spec.method ?? "GET", path, { query: { ...more, ...given() }, body });
    // These tables show each record's event type, which is in its payload.
    const showsTypes = (spec.view === "requests" || spec.view === "events") && wantsTables(command);
    return showsTypes ? withPayloads(call) : call();
  };
  return runs(command, work, spec.view);
}
