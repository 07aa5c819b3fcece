import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

/** The notices that the bundled libraries' licences ask every copy to carry. */
export function licencesOf({ inputs }) {
  const folders = Object.keys(inputs).flatMap(
    (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
  );
  const noticeOf = (folder) => {
    const read = (name) => readFileSync(join(root, folder, name), "utf8");
    const { name, version, license } = JSON.parse(read("package.json"));
    const files = readdirSync(join(root, folder)).filter((file) =>
      /^(licen[cs]e|notice)/i.test(file),
    );
    return [`${name} ${version} (${license})`, ...files.map(read)].join("\n\n");
  };
  return [...new Set(folders)].sort().map(noticeOf).join("\n\n-----\n\n");
}
