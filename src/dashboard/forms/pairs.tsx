import { Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import { REDACTED } from "../../model/settings";
import { type ControlProps, type Pair, STORED } from "./spec";

export const pairsOf = (record: Record<string, string> | null | undefined): Pair[] =>
  Object.entries(record ?? {});

export const recordOf = (pairs: Pair[] | null): Record<string, string> =>
  Object.fromEntries((pairs ?? []).map(([name, value]) => [name.trim(), value]));

export function pairsProblem(pairs: Pair[]): string | undefined {
  const names = pairs.map(([name]) => name.trim());
  if (names.includes("")) return "Each row needs a name.";
  const odd = names.find((name) => /[\s=:]/.test(name));
  if (odd) return `"${odd}" is not a name. The value goes in the box beside it.`;
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  return twice && `${twice} is there twice.`;
}

/** Names and values, a row each. A value may span lines. */
export function Pairs({ spec, value, onChange, input }: ControlProps<Pair[]>): ReactNode {
  const rows = value ?? [];
  const { disabled } = input;
  const row = ([name, text]: Pair, index: number): ReactNode => {
    const stored = text === REDACTED;
    const place = `${spec.label} ${index + 1}`;
    return (
      <div key={index} className="pair-row">
        <input
          aria-label={`${place} name`}
          placeholder="Name"
          spellCheck={false}
          disabled={disabled}
          // The gateway finds a stored value by its name.
          readOnly={stored}
          value={name}
          onChange={({ target }) => onChange(rows.with(index, [target.value, text]))}
        />
        <textarea
          aria-label={`${place} value`}
          placeholder={stored ? STORED : "Value"}
          rows={text.includes("\n") ? 4 : 1}
          spellCheck={false}
          disabled={disabled}
          value={stored ? "" : text}
          onChange={({ target }) => onChange(rows.with(index, [name, target.value]))}
        />
        {!disabled && (
          <button
            type="button"
            className="icon"
            aria-label={`Remove ${place}`}
            onClick={() => onChange(rows.toSpliced(index, 1))}
          >
            <X />
          </button>
        )}
      </div>
    );
  };
  return (
    <>
      {rows.map(row)}
      {!disabled && (
        <div>
          <button
            type="button"
            className="small"
            aria-label={`Add to ${spec.label}`}
            onClick={() => onChange([...rows, ["", ""]])}
          >
            <Plus /> Add
          </button>
        </div>
      )}
    </>
  );
}
