import { readFile, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { licencesOf } from "./licences.mjs";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const OUT = join(ROOT, "dist/public/ui");
const ENTRY = "src/dashboard/main.tsx";
const FIRST_LOAD_BUDGET = 200_000;

/** Writes dist/public/ui, and returns the gzipped size of what a first visit loads. */
export async function buildDashboard() {
  await rm(OUT, { recursive: true, force: true });
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: [ENTRY],
    outdir: join(OUT, "assets"),
    publicPath: "/ui/assets",
    entryNames: "[name]-[hash]",
    loader: { ".svg": "file" },
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    target: "es2022",
    metafile: true,
  });

  await writeFile(join(OUT, "licences.txt"), licencesOf(metafile));

  const { outputs } = metafile;
  const script = Object.keys(outputs).find((path) => outputs[path].entryPoint === ENTRY);
  const logo = Object.keys(outputs).find((path) => path.endsWith(".svg"));
  const { cssBundle: styles, imports } = outputs[script];
  const chunks = [
    ...new Set(imports.filter(({ kind }) => kind === "import-statement").map(({ path }) => path)),
  ];
  const url = (path) => `/ui/assets/${basename(path)}`;
  const tags = [
    `<link rel="icon" href="${url(logo)}">`,
    `<link rel="stylesheet" href="${url(styles)}">`,
    ...chunks.map((chunk) => `<link rel="modulepreload" href="${url(chunk)}">`),
    `<script type="module" src="${url(script)}"></script>`,
  ];
  const template = await readFile(join(ROOT, "src/dashboard/index.html"), "utf8");
  const page = template.replace("<!-- assets -->", tags.join("\n    "));
  await writeFile(join(OUT, "index.html"), page);

  const files = [logo, styles, script, ...chunks].map((path) =>
    readFile(join(OUT, "assets", basename(path))),
  );
  const firstLoad = [page, ...(await Promise.all(files))].reduce(
    (sum, file) => sum + gzipSync(file).length,
    0,
  );
  if (firstLoad > FIRST_LOAD_BUDGET) {
    throw new Error(
      `The first load is ${firstLoad} bytes gzipped; its budget is ${FIRST_LOAD_BUDGET}`,
    );
  }
  return firstLoad;
}
