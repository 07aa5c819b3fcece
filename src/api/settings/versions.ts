import { Refusal } from "../../model/refusal";
import { invalidInput } from "../../model/schemas/issues";

/** Throws unless the record is as `If-Match` expects. `version` is undefined if there is none. */
export function requireVersion({ headers }: Request, version: number | undefined): void {
  const tags = headers.get("if-match")?.split(",");
  if (!tags) return;
  const expected = tags.map((tag) => {
    const [, text] = /^(?:W\/)?"?(\d+|\*)"?$/.exec(tag.trim()) ?? [];
    if (!text) throw invalidInput("If-Match", 'must be a version in quotes, such as "3"');
    return text;
  });
  if (version !== undefined && (expected.includes("*") || expected.includes(`${version}`))) return;
  const message =
    version === undefined
      ? "The record that If-Match expects does not exist, so nothing was changed."
      : "The record has changed since it was read, so nothing was changed. Read it again.";
  throw new Refusal(412, "changed_meanwhile", message, { version: version ?? null });
}
