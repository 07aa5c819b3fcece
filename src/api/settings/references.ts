import { invalidInput } from "../../model/schemas/issues";
import type { Kind, NamedRow } from "../../store/settings/kinds";
import { resolveIds } from "../../store/settings/read";

/** The ids that these ids or names stand for. One that names nothing is a 400 for `field`. */
export async function requireIds(
  db: D1Database,
  kind: Kind<NamedRow>,
  field: string,
  references: string[],
): Promise<string[]> {
  const found = await resolveIds(db, kind, references);
  return references.map((reference) => {
    const id = found.get(reference)?.id;
    if (!id) throw invalidInput(field, `there is no ${kind.noun} "${reference}"`);
    return id;
  });
}
