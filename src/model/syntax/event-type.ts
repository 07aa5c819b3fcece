import type { Provider } from "../provider-table";
import type { Data } from "../schemas/history";
import { EVERY_ITEM, parseFieldPath } from "./field-path";

const USUAL_PATHS = ["body.type", "body.event", "body.event_type", "body.action"];

function textAt(data: Data, path: string): string[] {
  const field = parseFieldPath(path);
  if (!field) return [];
  const value = field.steps.reduce<unknown>(
    (parent, step) =>
      typeof parent === "object" && parent
        ? Reflect.get(parent, step === EVERY_ITEM ? 0 : step)
        : undefined,
    data[field.part],
  );
  return typeof value === "string" && value ? [value.slice(0, 100)] : [];
}

/** What kind of webhook this is, such as "invoice.paid"; else its method and path. */
export function eventType(data: Data, provider: Provider | undefined): string {
  const named = provider?.eventType.flatMap((path) => textAt(data, path)).join(".");
  return (
    named || USUAL_PATHS.flatMap((path) => textAt(data, path))[0] || `${data.method} ${data.path}`
  );
}
