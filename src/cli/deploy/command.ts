import { type Command, Option } from "commander";
import { examples } from "../arguments";
import { repeatable } from "../strict-command";
import { type DeployOptions, deploymentsOf, LOCATIONS, TENANT_PLACEHOLDER } from "./options";

const SIGN_IN =
  "\nSign in with `npx wrangler login`, or set CLOUDFLARE_API_TOKEN and CLOUDFLARE_ACCOUNT_ID.";
const EXAMPLES = examples(
  "deploy acme --dry-run",
  "deploy acme --domain hooks.example.com --location weur",
  "deploy acme --bind queue:ORDERS=deployments",
  "deploy canary acme globex --var RETENTION_DAYS=90",
);

export function registerDeploy(program: Command): void {
  program
    .command("deploy")
    .description("Create or upgrade each tenant's instance in your Cloudflare account")
    .argument("<tenant...>", "names such as acme; deployed in turn, up to the first that fails")
    .option("--dry-run", "print the plan and check the upload, without an account")
    .option(
      "--domain <host>",
      `a custom domain; ${TENANT_PLACEHOLDER} stands for the tenant's name`,
    )
    .addOption(
      new Option("--location <region>", "where a new database and bucket should live").choices(
        LOCATIONS,
      ),
    )
    .option("--var <NAME=value>", "set a variable, which later deploys keep", repeatable)
    .option(
      "--bind <type:NAME=target>",
      "add a queue, r2 or service binding, which is kept",
      repeatable,
    )
    .option("--unbind <NAME>", "remove a binding that --bind added", repeatable)
    .option("--wait <seconds>", "how long /health may take to answer", "180")
    .addHelpText("after", SIGN_IN)
    .addHelpText("after", EXAMPLES)
    .action(async (tenants: string[], options: DeployOptions) => {
      const deployments = deploymentsOf(tenants, options);
      const { deployAll } = await import("./deploy");
      await deployAll(deployments, options.dryRun ?? false);
    });
}
