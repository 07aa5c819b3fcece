import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import type { z } from "zod";
import type { Json } from "../../model/json";
import { inputName, parseJsonInput, readText, unixLines } from "../input";

const MAX_REPORTED = 20;

export type Path = readonly PropertyKey[];

export const pathText = (path: Path): string =>
  path
    .map((step) => (typeof step === "number" ? `[${step}]` : `.${String(step)}`))
    .join("")
    .replace(/^\./, "");

/** A route file's data, and the problems found in it so far, each with its line. */
export class RouteDocument {
  readonly #problems: { line: number; text: string }[] = [];
  readonly #lines = new LineCounter();
  readonly #yaml;
  data: Json = null;

  private constructor(
    readonly file: string,
    text: string,
  ) {
    this.#yaml = parseDocument(text, {
      lineCounter: this.#lines,
      intAsBigInt: true,
      merge: true,
      prettyErrors: false,
    });
  }

  static async read(file: string): Promise<RouteDocument> {
    const text = unixLines(await readText(file));
    const document = new RouteDocument(file, text);
    // JSON is YAML too, which gives it line numbers. Its own parser knows better what is wrong with it.
    document.data = /\.json$/i.test(file) ? await parseJsonInput(text, file) : document.#yamlData();
    // JSON.parse keeps only the last of two equal keys.
    for (const { code, pos } of document.#yaml.errors)
      if (code === "DUPLICATE_KEY") document.#reportAt(pos[0], "this key is there twice");
    return document;
  }

  #reportAt(offset: number, text: string): void {
    this.#problems.push({ line: this.#lines.linePos(offset).line, text });
  }

  #yamlData(): Json {
    // Later errors mostly follow from the first.
    const [error] = [...this.#yaml.errors, ...this.#yaml.warnings];
    if (error) this.#reportAt(error.pos[0], error.message);
    this.throwProblems();
    try {
      return this.#yaml.toJS({ maxAliasCount: 10_000 });
    } catch (error) {
      throw new Error(`${inputName(this.file)}: ${(error as Error).message}`);
    }
  }

  /** The line of the deepest part of the path that the file has. */
  #lineOf(path: Path): number {
    let node: unknown = this.#yaml.contents;
    let offset = 0;
    for (const step of path) {
      const pair = isMap(node)
        ? node.items.find(({ key }) => isScalar(key) && `${key.value}` === step)
        : undefined;
      node = isSeq(node) ? node.get(step, true) : pair?.value;
      const place = pair?.key ?? node;
      if (!isNode(place)) break;
      offset = place.range?.[0] ?? offset;
    }
    return this.#lines.linePos(offset).line;
  }

  report(path: Path, message: string): void {
    this.#problems.push({
      line: this.#lineOf(path),
      text: path.length ? `${pathText(path)}: ${message}` : message,
    });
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
    const sorted = this.#problems.toSorted((a, b) => a.line - b.line);
    const lines = sorted
      .slice(0, MAX_REPORTED)
      .map(({ line, text }) => `${inputName(this.file)}, line ${line}: ${text}`);
    if (sorted.length > MAX_REPORTED) lines.push(`And ${sorted.length - MAX_REPORTED} more.`);
    throw new Error([...lines, "Nothing was changed."].join("\n"));
  }
}
