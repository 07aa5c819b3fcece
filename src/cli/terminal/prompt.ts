import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";

/** Asks on standard error, so that standard output stays data. A hidden answer is not echoed. */
export async function ask(question: string, { hidden = false } = {}): Promise<string> {
  const silent = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({
    input: process.stdin,
    output: hidden ? silent : process.stderr,
    terminal: true,
  });
  if (hidden) process.stderr.write(question);
  try {
    const closed = new Promise<string>((done) => lines.once("close", () => done("")));
    return (await Promise.race([lines.question(question), closed])).trim();
  } finally {
    lines.close();
    if (hidden) process.stderr.write("\n");
  }
}

/** Throws unless the person answers yes. */
export async function confirm(question: string): Promise<void> {
  if (!/^y(es)?$/i.test(await ask(`${question} [y/N] `))) throw new Error("Nothing was changed.");
}
