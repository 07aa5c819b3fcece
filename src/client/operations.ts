// Turns the table in api.generated.ts, which the build writes from the API's OpenAPI document,
// into the types of a client's methods.
import type { Operations } from "./api.generated.js";

/** An array is sent as a comma list, and an object as JSON. */
export type Query = Record<string, unknown>;

export interface CallOptions {
  /** Values for the `{name}` parts of the path. They are escaped. */
  params?: Record<string, string>;
  query?: Query;
  /** Bytes are sent as they are, and anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

type Options<Operation> = Omit<Operation, "answer"> & Pick<CallOptions, "headers" | "signal">;

/** The options can be left out when none of them is required. */
type Arguments<Operation> =
  Record<never, never> extends Options<Operation>
    ? [options?: Options<Operation>]
    : [options: Options<Operation>];

type Answer<Operation> = Operation extends { answer: infer Value } ? Value : never;

export type Call<Method extends keyof Operations> = <
  Path extends keyof Operations[Method] & string,
>(
  path: Path,
  ...options: Arguments<Operations[Method][Path]>
) => Promise<Answer<Operations[Method][Path]>>;

type Reads = Operations["GET"];

export type ListPath = {
  [Path in keyof Reads]: Answer<Reads[Path]> extends { next_cursor: unknown } ? Path : never;
}[keyof Reads];

export type ListArguments<Path extends ListPath> = Arguments<Reads[Path]>;

export type Listed<Path extends ListPath> =
  Answer<Reads[Path]> extends { models: (infer Model)[] } ? Model : never;
