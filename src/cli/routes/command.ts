import type { Command } from "commander";
import { group, runs } from "../commands/define";
import type { InitOptions } from "./init";

export function registerRoutes(program: Command): void {
  group(
    program,
    "init",
    "Write a starter routes file",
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
    "apply <file...>",
    "Make the instance match YAML or JSON routes files; later ones override earlier ones",
    "apply fasthook.yaml --dry-run",
    "apply base.yaml prod.yaml --prune",
  )
    .option("--dry-run", "print the differences, and exit 2 if there are any")
    .option("--prune", "also delete what the file does not have")
    .option("--yes", "delete sources without asking")
    .option("--keep-secrets", "keep the stored secret where its variable is not set");
  runs(apply, async (client, ...files) =>
    (await import("./apply")).apply(client, files, apply.opts()),
  );

  group(
    program,
    "test",
    "Run the tests of routes files, with no instance",
    "test",
    "test base.yaml prod.yaml",
  )
    .argument("[file...]", "later ones override earlier ones", ["fasthook.yaml"])
    .action(async (files: string[]) => (await import("./test")).runTests(files));

  const exporter = group(
    program,
    "export [file]",
    "Write the instance's routes as a routes file",
    "export",
    "export fasthook.yaml",
  ).option("--force", "replace files that exist");
  runs(exporter, async (client, file?: string) =>
    (await import("./export")).exportRoutes(client, file, exporter.opts().force === true),
  );
}
