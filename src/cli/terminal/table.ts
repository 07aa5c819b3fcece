import stringWidth from "string-width";
import { safeLine } from "./output";
import { paint, statusStyle } from "./style";

const MAX_CELL_LENGTH = 100;

type Cell = string | number | boolean | null | undefined;

/** Headings, each with the way to read its cell from a record. */
export type Columns<Row> = Record<string, (row: Row) => Cell>;

function cellText(cell: Cell): string {
  const characters = [...`${cell ?? "-"}`.slice(0, 4 * MAX_CELL_LENGTH).replace(/\s+/g, " ")];
  return (
    safeLine(characters.slice(0, MAX_CELL_LENGTH).join("")) +
    (characters.length > MAX_CELL_LENGTH ? "…" : "")
  );
}

export function table<Row>(rows: Row[], columns: Columns<Row>): string {
  const padded = Object.entries(columns).map(([heading, read]) => {
    const texts = [heading, ...rows.map((row) => cellText(read(row)))];
    const width = Math.max(...texts.map((text) => stringWidth(text)));
    return texts.map((text, line) => {
      const style = line === 0 ? "bold" : heading === "STATUS" ? statusStyle(text) : undefined;
      return paint(style, text) + " ".repeat(width - stringWidth(text));
    });
  });
  const line = (_: unknown, index: number): string =>
    padded
      .map((column) => column[index])
      .join("  ")
      .trimEnd();
  return Array.from({ length: rows.length + 1 }, line).join("\n");
}
