import { createReadStream } from "node:fs";
import type { Command } from "commander";
import { MAX_BODY_BYTES } from "../model/message";
import { isJsonObject, type Json, type JsonObject, parseJson } from "../model/syntax/json";
import { errorCode } from "./files";

const READ_FAILURES: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission denied",
};

export const inputName = (path: string): string => (path === "-" ? "standard input" : path);

/** A file's bytes; `-` is standard input. */
export async function readBytes(path: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === "-" ? process.stdin : createReadStream(path)) {
      size += chunk.length;
      if (size > MAX_BODY_BYTES) throw new Error("it is larger than 10 MiB");
      chunks.push(chunk);
    }
  } catch (error) {
    const cause = READ_FAILURES[errorCode(error) ?? ""] ?? (error as Error).message;
    throw new Error(`Cannot read ${inputName(path)}: ${cause}.`);
  }
  return Buffer.concat(chunks);
}

/** Without its byte-order mark, if it has one. */
export async function readText(path: string): Promise<string> {
  const bytes = await readBytes(path);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${inputName(path)} is not UTF-8 text. Save it as UTF-8.`);
  }
}

/**
 * Editors and Git save the same file with any line ending, and YAML and JavaScript give them one
 * meaning.
 */
export const unixLines = (text: string): string => text.replace(/\r\n?/g, "\n");

/** JSON.parse does not always say where it stopped, so a second parser finds the place. */
async function describeMistake(text: string): Promise<string> {
  const { visit, printParseErrorCode } = await import("jsonc-parser/lib/esm/main.js");
  let first: string | undefined;
  const onError = (
    code: number,
    _offset: number,
    _length: number,
    line: number,
    column: number,
  ): void => {
    const problem = printParseErrorCode(code).replace(/\B[A-Z]/g, " $&");
    first ??= `line ${line + 1}, column ${column + 1}: ${problem.toLowerCase()}`;
  };
  visit(text, { onError }, { disallowComments: true });
  return first ?? "it cannot be parsed";
}

export async function parseJsonInput(text: string, name: string): Promise<Json> {
  try {
    return parseJson(text);
  } catch {
    throw new Error(`${name} is not valid JSON: ${await describeMistake(text)}.`);
  }
}

export function addBodyOptions(command: Command): Command {
  return command
    .option("--json <text>", "the body, as JSON")
    .addOption(
      command
        .createOption("--json-file <file>", "the body, from a file; - is standard input")
        .conflicts("json"),
    );
}

/** The JSON of --json or --json-file, as text and parsed. */
export async function readJsonOption(
  command: Command,
): Promise<{ text: string; value: Json } | undefined> {
  const { json, jsonFile } = command.opts<{ json?: string; jsonFile?: string }>();
  const text = jsonFile === undefined ? json : await readText(jsonFile);
  if (text === undefined) return undefined;
  return { text, value: await parseJsonInput(text, inputName(jsonFile ?? "--json")) };
}

/** An empty object if neither flag was given. */
export async function readBody(command: Command): Promise<JsonObject> {
  const { value = {} } = (await readJsonOption(command)) ?? {};
  if (!isJsonObject(value))
    throw new Error('The body must be a JSON object, such as {"name": "shop"}.');
  return value;
}
