// Lists the lines of code that are wider than the formatter's limit. The formatter leaves comments
// and strings as they are. Usage: node scripts/check-lines.mjs [folder]...
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const CODE = /\.(tsx?|m?js|css|sql)$/;
const { lineWidth } = JSON.parse(readFileSync("biome.json", "utf8")).formatter;
const given = process.argv.slice(2);

const files = (given.length > 0 ? given : ["src", "test", "bench", "scripts", "bin"])
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name)))
  .filter((path) => CODE.test(path) && !/node_modules|\.generated\./.test(path));

for (const path of files) {
  for (const [index, line] of readFileSync(path, "utf8").split(/\r?\n/).entries()) {
    const width = [...line].length;
    if (width <= lineWidth) continue;
    console.error(`${path}:${index + 1}: ${width} columns, where ${lineWidth} fit`);
    process.exitCode = 1;
  }
}
