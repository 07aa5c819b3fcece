import { isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import { isJsonObject, type JsonObject } from "../../model/syntax/json";
import { inputName, parseJsonInput, readText, unixLines } from "../input";

export type Path = readonly PropertyKey[];

/** One routes file as it was written. */
export interface Layer {
  file: string;
  data: JsonObject;
  /** The line of the deepest part of a path that the file has, and how many steps that took. */
  find(path: Path): { line: number; depth: number };
}

export async function readLayer(file: string): Promise<Layer> {
  const text = unixLines(await readText(file));
  const name = inputName(file);
  const lines = new LineCounter();
  // JSON is YAML too, which gives it line numbers. Its own parser knows better what is wrong.
  const yaml = parseDocument(text, {
    lineCounter: lines,
    intAsBigInt: true,
    merge: true,
    prettyErrors: false,
  });
  const isJson = /\.json$/i.test(file);
  let data = isJson ? await parseJsonInput(text, file) : undefined;
  // Later errors mostly follow from the first. JSON.parse would keep one of two equal keys.
  const error = [...yaml.errors, ...yaml.warnings].find(
    ({ code }) => !isJson || code === "DUPLICATE_KEY",
  );
  if (error) throw new Error(`${name}, line ${lines.linePos(error.pos[0]).line}: ${error.message}`);
  try {
    data ??= yaml.toJS({ maxAliasCount: 10_000 });
  } catch (error) {
    throw new Error(`${name}: ${(error as Error).message}`);
  }
  if (!isJsonObject(data))
    throw new Error(`${name} holds no routes. \`fasthook init\` writes a starter.`);

  function find(path: Path): { line: number; depth: number } {
    let node: unknown = yaml.contents;
    let [offset, depth] = [0, 0];
    for (const step of path) {
      const pair = isMap(node)
        ? node.items.find(({ key }) => isScalar(key) && `${key.value}` === step)
        : undefined;
      node = isSeq(node) ? node.get(step, true) : pair?.value;
      const place = pair?.key ?? node;
      if (!isNode(place)) break;
      offset = place.range?.[0] ?? offset;
      depth++;
    }
    return { line: lines.linePos(offset).line, depth };
  }
  return { file, data, find };
}
