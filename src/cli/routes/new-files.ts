import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, relative, sep } from "node:path";
import { packagePath } from "../package-files";
import { print, safeLine } from "../terminal/output";

/** Makes editors with a YAML language server check and complete the file. */
export function schemaComment(file: string): string {
  const schema = relative(dirname(file), packagePath("dist/routes.schema.json"));
  return `# yaml-language-server: $schema=${schema.replaceAll(sep, "/")}\n`;
}

export function writeNewFiles(files: Map<string, string>, force: boolean): void {
  const existing = [...files.keys()].find((path) => existsSync(path));
  if (existing && !force)
    throw new Error(`${existing} already exists. Pass --force to replace it.`);
  for (const [path, text] of files) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
    print(safeLine(`Wrote ${path}`));
  }
}
