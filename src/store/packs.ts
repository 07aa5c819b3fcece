import type { Env } from "../env";
import { mapInParallel } from "../runtime/waiting";
import type { Payload } from "./payloads";

/** A request's payload columns. Once it is packed, `head` and `body` are a JSON line of the object that `pack` names. */
export interface PackablePayload extends Omit<Payload, "head"> {
  head: string | null;
  pack: string | null;
}

export interface PackPlace {
  key: string;
  offset: number;
  length: number;
}

export const formatPlace = ({ key, offset, length }: PackPlace): string =>
  `${key}:${offset}:${length}`;

export function parsePlace(place: string): PackPlace {
  const [key = "", offset, length] = place.split(":");
  return { key, offset: Number(offset), length: Number(length) };
}

export const packLine = ({ head, body }: PackablePayload): Buffer =>
  Buffer.from(`${JSON.stringify([head, body])}\n`);

/** Fills in packed payloads, with one read per pack. Rows whose payload has been erased meanwhile are left out. */
export async function unpack<Row extends PackablePayload>(
  env: Env,
  rows: Row[],
  width?: number,
): Promise<(Row & Payload)[]> {
  const packed = rows.flatMap((row) =>
    row.pack === null ? [] : [{ row, ...parsePlace(row.pack) }],
  );
  const readPack = async ([key, places]: [string, typeof packed]): Promise<void> => {
    const start = Math.min(...places.map(({ offset }) => offset));
    const end = Math.max(...places.map(({ offset, length }) => offset + length));
    const object = await env.BUCKET.get(key, { range: { offset: start, length: end - start } });
    const bytes = Buffer.from((await object?.arrayBuffer()) ?? new ArrayBuffer(0));
    for (const { row, offset, length } of places) {
      const line = bytes.toString("utf8", offset - start, offset - start + length).trim();
      if (line) [row.head, row.body] = JSON.parse(line);
    }
  };
  await mapInParallel([...Map.groupBy(packed, ({ key }) => key)], readPack, width);
  return rows.filter((row): row is Row & Payload => row.head !== null);
}
