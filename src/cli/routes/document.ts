import { dirname, resolve } from "node:path";
import type { z } from "zod";
import type { JsonObject } from "../../model/syntax/json";
import { inputName } from "../input";
import { type Layer, type Path, readLayer } from "./layer";
import { type Merged, mergeLayers } from "./merge";

export type { Path };

const MAX_REPORTED = 20;

export const pathText = (path: Path): string =>
  path
    .map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`))
    .join("")
    .replace(/^\./, "");

/** Where a merged value was written. `path` is in that file. */
interface Place {
  layer: Layer;
  path: Path;
  line: number;
}

/** The merged data of some routes files, and the problems found so far, each with its line. */
export class RouteDocument {
  readonly #problems: (Place & { message: string })[] = [];
  readonly #origins: Merged["origins"];
  readonly data: JsonObject;

  private constructor(private readonly layers: Layer[]) {
    const { data, origins } = mergeLayers(layers);
    this.data = data;
    this.#origins = origins;
  }

  static async read(files: string[]): Promise<RouteDocument> {
    const layers: Layer[] = [];
    for (const file of files) layers.push(await readLayer(file));
    return new RouteDocument(layers);
  }

  /** Of the files that have the most of the path, the last. */
  #locate(path: Path): Place {
    const [list = "", position, ...rest] = path;
    const origins = this.#origins.get(list)?.[position as number];
    const places = (
      origins?.map(({ layer, index }) => ({ layer, path: [list, index, ...rest] })) ??
      this.layers.map((layer) => ({ layer, path }))
    ).map((place) => ({ ...place, ...place.layer.find(place.path) }));
    return places.reduce((best, place) => (place.depth >= best.depth ? place : best));
  }

  /** `name`, written at `path`, is relative to the file that has it. */
  resolveFile(path: Path, name: string): string {
    return resolve(dirname(this.#locate(path).layer.file), name);
  }

  report(path: Path, message: string): void {
    this.#problems.push({ ...this.#locate(path), message });
  }

  /** The parsed value, or undefined once its issues are reported. */
  check<Schema extends z.ZodType>(
    path: Path,
    schema: Schema,
    value: unknown,
  ): z.output<Schema> | undefined {
    const error = ({ code, input }: z.core.$ZodRawIssue): string | undefined =>
      code === "invalid_type" && input === undefined ? "is missing" : undefined;
    const result = schema.safeParse(value, { error });
    for (const issue of result.error?.issues ?? []) {
      const at = [...path, ...issue.path];
      if (issue.code !== "unrecognized_keys") this.report(at, issue.message);
      else
        for (const key of issue.keys) this.report([...at, key], "is not a key that belongs here");
    }
    return result.data;
  }

  throwProblems(): void {
    if (this.#problems.length === 0) return;
    const order = ({ layer }: Place): number => this.layers.indexOf(layer);
    const sorted = this.#problems.toSorted((a, b) => order(a) - order(b) || a.line - b.line);
    const lines = sorted.slice(0, MAX_REPORTED).map(({ layer, line, path, message }) => {
      const field = path.length > 0 ? `${pathText(path)}: ` : "";
      return `${inputName(layer.file)}, line ${line}: ${field}${message}`;
    });
    if (sorted.length > MAX_REPORTED) lines.push(`And ${sorted.length - MAX_REPORTED} more.`);
    throw new Error([...lines, "Nothing was changed."].join("\n"));
  }
}
