import { invalidInput } from "../model/schemas/issues";
import type { Key } from "../store/records/types";

export const formatCursor = ({ owner, seq }: Key): string => `${seq.toString(36)}.${owner}`;

export function parseCursor(cursor: string | null | undefined): Key | null {
  if (!cursor) return null;
  const [, seq, owner] = /^([0-9a-z]{1,11})\.(\w+)$/.exec(cursor) ?? [];
  if (!seq || !owner)
    throw invalidInput("cursor", "must be the next_cursor of an earlier page of this list");
  return { owner, seq: Number.parseInt(seq, 36) };
}
