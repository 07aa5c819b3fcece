const RATIOS = [
  ["gateway", "relay"],
  ["gateway", "node"],
];

function format(value) {
  if (Array.isArray(value)) return value.map(format).join(" / ");
  if (typeof value !== "number") return value ?? "";
  return value.toLocaleString(
    "en-US",
    value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 },
  );
}

function ratioCell(label, top, bottom) {
  const isComparable =
    label.endsWith("per second") && typeof top === "number" && typeof bottom === "number";
  return isComparable ? (top / bottom).toFixed(2) : "";
}

/** The results, a row per measure and a column per subject, as Markdown. */
export class Table {
  #rows = new Map();

  add(subject, figures) {
    for (const [label, value] of Object.entries(figures)) {
      this.#rows.set(label, { ...this.#rows.get(label), [subject]: value });
    }
  }

  render(subjects) {
    const heading = ["Measure", ...subjects, ...RATIOS.map((pair) => pair.join(" ÷ "))];
    const body = [...this.#rows].map(([label, row]) => [
      label,
      ...subjects.map((subject) => format(row[subject])),
      ...RATIOS.map(([top, bottom]) => ratioCell(label, row[top], row[bottom])),
    ]);
    const columns = [...heading.keys()].filter((column) => body.some((cells) => cells[column]));
    const widths = heading.map((title, column) =>
      Math.max(title.length, ...body.map((row) => row[column].length)),
    );
    const pad = (text, column) =>
      column === 0 ? text.padEnd(widths[column]) : text.padStart(widths[column]);
    const rule = widths.map((width, column) => (column === 0 ? "" : ":").padStart(width, "-"));
    return [heading, rule, ...body]
      .map((cells) => `| ${columns.map((column) => pad(cells[column], column)).join(" | ")} |`)
      .join("\n");
  }
}
