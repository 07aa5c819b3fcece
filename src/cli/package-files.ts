import { fileURLToPath } from "node:url";

/** A path inside the installed package. Every bundled chunk lies in dist/cli, two folders down. */
export const packagePath = (path: string): string =>
  fileURLToPath(new URL(`../../${path}`, import.meta.url));
