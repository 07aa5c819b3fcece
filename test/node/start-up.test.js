import { build } from "esbuild";
import { expect, test } from "vitest";

test("the Worker starts without zod, Hono, drizzle or the sandbox", async () => {
  const { metafile } = await build({
    entryPoints: ["src/worker.ts"],
    bundle: true,
    format: "esm",
    packages: "external",
    external: ["*.wasm"],
    metafile: true,
    write: false,
  });
  const loaded = new Set(["src/worker.ts"]);
  for (const file of loaded) {
    for (const { path, kind } of metafile.inputs[file]?.imports ?? []) {
      if (kind === "import-statement") loaded.add(path);
    }
  }
  expect(loaded).toContain("src/ingress/reject.ts");
  expect([...loaded].filter((path) => /zod|hono|drizzle|quickjs|jose/.test(path))).toEqual([]);
});
