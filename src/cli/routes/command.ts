import type { Command } from "commander";
import { group, runs } from "../commands/define";
import type { InitOptions } from "./init";

export function registerRoutes(program: Command): void {
  group(
    program,
    "init",
    "Write a starter route file",
    "init",
    "init --provider stripe --to https://app.example.com/webhooks",
  )
    .argument("[file]", "where to write it", "fasthook.yaml")
    .option("--provider <type>", "who sends the webhooks, such as stripe or github", "webhook")
    .option("--to <url>", "where to deliver them", "http://localhost:3000/webhooks")
    .option("--force", "replace the file if it exists")
    .action(async (file: string, options: InitOptions) =>
      (await import("./init")).init(file, options),
    );

  const apply = group(
    program,
    "apply <file>",
    "Make the instance match a YAML or JSON route file",
    "apply fasthook.yaml --dry-run",
    "apply fasthook.yaml --prune",
  )
    .option("--dry-run", "print the differences, and exit 2 if there are any")
    .option("--prune", "also delete what the file does not have")
    .option("--yes", "delete sources without asking")
    .option("--keep-secrets", "keep the stored secret where its variable is not set");
  runs(apply, async (client, file) => (await import("./apply")).apply(client, file, apply.opts()));

  const exporter = group(
    program,
    "export [file]",
    "Write the instance's routes as a route file",
    "export",
    "export fasthook.yaml",
  ).option("--force", "replace files that exist");
  runs(exporter, async (client, file?: string) =>
    (await import("./export")).exportRoutes(client, file, exporter.opts().force === true),
  );
}
