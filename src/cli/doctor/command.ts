import type { Command } from "commander";
import { group, runs } from "../commands/define";
import { print, wantsTables } from "../terminal/output";

export function registerDoctor(program: Command): void {
  const command = group(
    program,
    "doctor",
    "Send webhooks through a throwaway route, check each part, and measure its latencies",
    "doctor --profile acme",
  );
  runs(command, async (client) => {
    const [{ examine }, { describeFindings }] = await Promise.all([
      import("./examine"),
      import("./findings"),
    ]);
    const findings = await examine(client, "full");
    if (findings.checks.some(({ status }) => status === "failed")) process.exitCode = 1;
    return wantsTables(command) ? print(describeFindings(findings)) : findings;
  });
}
