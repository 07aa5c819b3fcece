import { unixLines } from "../input";
import type { Settings, Transformation } from "./hookdeck-api";
import type { Subject } from "./report";

/** Declarations are hoisted, so this can follow the script and leave its line numbers alone. */
const ADAPTER = `
// Added on import: gives the handler Hookdeck's request, where query is text and parsed_query an
// object, and $transform.fail.
var $transform = { fail(message) { throw new Error(message); } };
function addHandler(type, handler) {
  globalThis.addHandler(type, (request, context) => {
    const parsed_query = request.query;
    const pairs = Object.entries(parsed_query).flatMap(([name, values]) =>
      [values].flat().map((value) => [name, value]),
    );
    const query = String(new URLSearchParams(pairs));
    const result = handler({ ...request, query, parsed_query }, context);
    return result?.query === query ? { ...result, query: undefined } : result;
  });
}
`;

export function convertTransformation(
  { code, env }: Transformation,
  { variable }: Subject,
): Settings {
  const entries = Object.entries(env ?? {}).map(([key, value]) => [key, value && variable(key)]);
  return {
    env: entries.length > 0 ? Object.fromEntries(entries) : undefined,
    code: `${unixLines(code).trimEnd()}\n${ADAPTER}`,
  };
}
