import { Command } from "commander";
import { registerServe } from "./serve/command";

const program = new Command("fasthook");
registerServe(program);
program.parseAsync().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
