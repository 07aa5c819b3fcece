import { type Command, Option } from "commander";
import { examples } from "../arguments";

const TENANT = "a tenant or other saved profile (default: the instance that other commands use)";
const DATA = "a local data folder instead, running or stopped";

export function registerBackup(program: Command): void {
  program
    .command("backup")
    .description("Copy an instance's settings, records and bodies to a new folder")
    .argument("[tenant]", TENANT)
    .option("--data <dir>", DATA)
    .option("--to <dir>", "the folder to make (default: fasthook-backup-<time>)")
    .addHelpText(
      "after",
      examples("backup acme --to backups/acme-monday", "backup --data .fasthook"),
    )
    .action(async (tenant: string | undefined, { to }: { to?: string }, command: Command) => {
      const [{ withInstance }, { backUp }] = await Promise.all([
        import("./instance"),
        import("./backup"),
      ]);
      await withInstance(command, tenant, "read", ({ client }) => backUp(client, to));
    });

  const rebuild = new Option(
    "--rebuild",
    "load nothing: pause all and rebuild from the database, after Time Travel",
  );
  program
    .command("restore")
    .description("Load a backup into an empty instance, which comes up paused")
    .argument("[tenant]", TENANT)
    .option("--data <dir>", DATA)
    .option("--from <dir>", "the backup's folder")
    .addOption(rebuild.conflicts("from"))
    .addHelpText(
      "after",
      examples(
        "restore acme2 --from backups/acme-monday",
        "restore --data recovered --from backups/acme-monday",
        "restore acme --rebuild",
      ),
    )
    .action(
      async (
        tenant: string | undefined,
        options: { from?: string; rebuild?: true },
        command: Command,
      ) => {
        if (!options.from && !options.rebuild)
          throw new Error("Name the backup with --from <dir>, or pass --rebuild.");
        const { restore, rebuild } = await import("./restore");
        await (options.from ? restore(command, tenant, options.from) : rebuild(command, tenant));
      },
    );
}
