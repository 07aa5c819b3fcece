import { Argument, type Command } from "commander";
import { group } from "../commands/define";

export function registerImport(program: Command): void {
  const command = group(
    program,
    "import",
    "Print another gateway's connections as a routes file; --api-key is that gateway's",
    "import hookdeck connections.json transformations.json > fasthook.yaml",
    "import hookdeck --api-key $HOOKDECK_API_KEY > fasthook.yaml",
  );
  command
    .addArgument(new Argument("<gateway>").choices(["hookdeck"]))
    .argument("[file...]", "answers of its GET /connections and /transformations")
    .action(async (_gateway: string, files: string[]) =>
      (await import("./import")).importHookdeck(files, command.optsWithGlobals().apiKey),
    );
}
