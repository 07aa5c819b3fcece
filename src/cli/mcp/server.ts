// `fasthook mcp`. Every tool is made of API calls with the user's key, so the instance, and not
// this process, enforces that key's scopes and each source's redaction.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { version } from "../../../package.json";
import type { Client } from "../client";
import { answerText, UNTRUSTED_NOTICE } from "./answer";
import { EXECUTING_TOOLS, READING_TOOLS } from "./tools";

const MAX_ERROR_LENGTH = 1000;

const INSTRUCTIONS =
  "FastHook Edge is a webhook gateway. A source receives a webhook (a request). Each of its " +
  "connections applies rules and makes an event, which is sent to a destination in attempts. " +
  UNTRUSTED_NOTICE;

export async function serveMcp(client: Client, allowExecute: boolean): Promise<void> {
  const server = new McpServer({ name: "fasthook-edge", version }, { instructions: INSTRUCTIONS });
  const tools = { ...READING_TOOLS, ...(allowExecute && EXECUTING_TOOLS) };
  for (const [name, { description, input, run }] of Object.entries(tools)) {
    const annotations = { readOnlyHint: name in READING_TOOLS };
    server.registerTool(name, { description, inputSchema: input, annotations }, async (given) => {
      try {
        return { content: [{ type: "text", text: answerText(await run(client, given)) }] };
      } catch (error) {
        const text = (error as Error).message.slice(0, MAX_ERROR_LENGTH);
        return { isError: true, content: [{ type: "text", text }] };
      }
    });
  }
  await server.connect(new StdioServerTransport());
}
