import type { Command } from "commander";
import type { TestSendResult } from "../../model/schemas/test-send";
import { addBodyOptions, readBytes, readJsonOption } from "../input";
import { repeatable } from "../strict-command";
import { warn } from "../terminal/output";
import { group, runs } from "./define";

interface SendOptions {
  file?: string;
  header?: string[];
  path?: string;
  method?: string;
}

function parseHeader(line: string): [string, string] {
  const [, name, value = ""] = /^([^:\s]+):(.*)$/.exec(line) ?? [];
  if (!name) throw new Error(`--header "${line}" must look like "X-Event: push".`);
  return [name.toLowerCase(), value.trim()];
}

/** A name that comes twice has its values joined, as HTTP does. */
function headersOf(lines: string[]): Record<string, string> {
  const headers = new Map<string, string>();
  for (const [name, value] of lines.map(parseHeader))
    headers.set(name, headers.has(name) ? `${headers.get(name)}, ${value}` : value);
  return { "content-type": "application/json", ...Object.fromEntries(headers) };
}

/** Each is new, so that a deduplicate rule lets it through. */
const sample = (): string =>
  JSON.stringify({ id: `test_${crypto.randomUUID()}`, type: "fasthook.test" });

export function registerSend(program: Command): void {
  const command = group(
    program,
    "send <source>",
    "Send a test webhook, signed as the source's provider would",
    `send stripe --json '{"id":"evt_1","type":"invoice.paid"}'`,
    'send github --json-file push.json --header "X-GitHub-Event: push"',
  );
  addBodyOptions(command)
    .addOption(
      command
        .createOption("--file <file>", "a body of any kind, byte for byte")
        .conflicts(["json", "jsonFile"]),
    )
    .option("-H, --header <line>", '"Name: value"; may be repeated', repeatable)
    .option("--path <path>", "what follows the source's URL, with any query")
    .option("--method <method>", "POST by default");

  runs(command, async (client, source) => {
    const { file, header = [], path, method } = command.opts<SendOptions>();
    const headers = JSON.stringify(headersOf(header));
    const body =
      file === undefined
        ? Buffer.from((await readJsonOption(command))?.text ?? sample())
        : await readBytes(file);
    const result = await client.request<TestSendResult>("POST", "/sources/{id}/test_send", {
      params: { id: source },
      query: { method, path, headers },
      body,
    });
    if (result.status >= 300) {
      warn(`The source answered ${result.status}: ${result.body}`);
      process.exitCode = 1;
    }
    return result.status < 300 ? result : undefined;
  });
}
