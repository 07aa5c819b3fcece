import { type Command, Option } from "commander";

export interface GlobalOptions {
  url?: string;
  apiKey?: string;
  profile?: string;
  output?: "json" | "table";
}

const INSTANCE = ["url", "apiKey", "profile"];

/** The commands that have no use for some of the global options, with those that they do take. */
const TAKEN: Record<string, string[]> = {
  serve: [],
  deploy: [],
  init: [],
  test: [],
  import: ["apiKey"],
  logout: ["profile", "output"],
  apply: INSTANCE,
  export: INSTANCE,
  backup: INSTANCE,
  restore: INSTANCE,
  tunnel: INSTANCE,
  mcp: INSTANCE,
};

export function addGlobalOptions(program: Command): void {
  const output = new Option("-o, --output <format>", "table on a terminal, json when piped");
  program
    .option("--url <url>", "the instance (or FASTHOOK_URL)")
    .option("--api-key <key>", "its key (or FASTHOOK_API_KEY)")
    .option("--profile <name>", "a URL and key that `login` or `deploy` saved")
    .addOption(output.choices(["json", "table"]));

  const takes = (command: Command, option: Option): boolean =>
    command.parent !== program || (TAKEN[command.name()]?.includes(option.attributeName()) ?? true);
  const globals = program.options.filter((option) => option.required);

  program.configureHelp({
    showGlobalOptions: true,
    visibleGlobalOptions: (command) =>
      command === program ? [] : globals.filter((option) => takes(command, option)),
  });
  program.hook("preAction", (_program, command) => {
    const unused = globals.find(
      (option) => option.attributeName() in program.opts() && !takes(command, option),
    );
    if (!unused) return;
    const name = command.name();
    throw new Error(`${name} does not take ${unused.long}. See: fasthook ${name} --help`);
  });
}
