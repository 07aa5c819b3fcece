import type { Command } from "commander";
import { examples, parsePort } from "../arguments";
import { repeatable } from "../strict-command";
import type { ServeOptions } from "./serve";

export function registerServe(program: Command): void {
  program
    .command("serve")
    .description("Run the gateway on this machine")
    .option("--port <port>", "port to listen on; 0 picks a free one", parsePort, 8787)
    .option("--host <host>", "address to listen on", "127.0.0.1")
    .option(
      "--data <dir>",
      "folder for all state (default: .fasthook, or .fasthook-demo with --demo)",
    )
    .option("--demo", "add sample routes, a flaky receiver and live traffic")
    .option("--bind <type:NAME=target>", "add a queue, r2 or service binding", repeatable)
    .option("--inspector-port <port>", "open the DevTools inspector, for profiling", parsePort)
    .addHelpText(
      "after",
      examples("serve", "serve --port 9000 --data /var/lib/fasthook", "serve --demo"),
    )
    .action(async (options: ServeOptions) => {
      process.env.WRANGLER_SEND_METRICS = "false";
      const { serve } = await import("./serve");
      await serve(options);
    });
}
