import { version } from "../../package.json";
import { examples } from "./arguments";
import { registerBackup } from "./backup/command";
import { registerAccount } from "./commands/account";
import { registerApi } from "./commands/api";
import { registerHistory } from "./commands/history";
import { registerSend } from "./commands/send";
import { registerSettings } from "./commands/settings";
import { registerTeam } from "./commands/team";
import { registerDeploy } from "./deploy/command";
import { registerDoctor } from "./doctor/command";
import { errorCode } from "./files";
import { addGlobalOptions } from "./global-options";
import { registerImport } from "./import/command";
import { registerListen } from "./listen/command";
import { registerMcp } from "./mcp/command";
import { registerRoutes } from "./routes/command";
import { registerServe } from "./serve/command";
import { StrictCommand } from "./strict-command";
import { warn } from "./terminal/output";
import { registerTunnel } from "./tunnel/command";

const program = new StrictCommand("fasthook")
  .description("FastHook Edge, a webhook gateway for your own Cloudflare account")
  .version(version)
  .addHelpText(
    "after",
    examples(
      "serve",
      "events list --status failed --from now-1h",
      "connections pause shop-to-app",
      "events bulk-operations create --destination-id app --status failed --watch",
    ),
  );

addGlobalOptions(program);
program.commandsGroup("Run:");
registerServe(program);
registerDeploy(program);
registerDoctor(program);
registerBackup(program);
program.commandsGroup("Routes:");
registerRoutes(program);
registerImport(program);
registerSettings(program);
program.commandsGroup("Traffic:");
registerHistory(program);
registerSend(program);
registerListen(program);
registerTunnel(program);
program.commandsGroup("Access:");
registerAccount(program);
registerTeam(program);
registerApi(program);
registerMcp(program);

// A reader such as `head` has what it wanted.
process.stdout.on("error", (error) => {
  if (errorCode(error) !== "EPIPE") throw error;
  process.exit();
});

program.parseAsync().catch((error: Error) => {
  warn(error.message);
  process.exitCode = 1;
});
