import type { MouseEvent, ReactNode } from "react";
import { useLocation } from "wouter";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** `main` takes the spare width, `wide` is left out on a phone, and `actions` hides its title. */
  kind?: "main" | "wrap" | "wide" | "number" | "actions";
}

interface Props<Row> {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  /** Where a click on the row leads. A cell must hold the same link, for the keyboard. */
  href?: (row: Row) => string;
}

export function Table<Row extends { id: string }>({
  label,
  rows,
  columns,
  href,
}: Props<Row>): ReactNode {
  const [, navigate] = useLocation();
  const open = (click: MouseEvent, row: Row): void => {
    const onControl = (click.target as Element).closest("a, button, dialog");
    if (href && !onControl && !getSelection()?.toString()) navigate(href(row));
  };
  return (
    <table aria-label={label} className={href ? "linked" : undefined}>
      <thead>
        <tr>
          {columns.map(({ title, kind }) => (
            <th key={title} scope="col" className={kind}>
              <span className={kind === "actions" ? "unseen" : undefined}>{title}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={row.id} onClick={(click) => open(click, row)}>
            {columns.map(({ title, kind, cell }) => (
              <td key={title} className={kind} data-title={title}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
