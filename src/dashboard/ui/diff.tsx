import type { ReactNode } from "react";
import { stringifyJson } from "../../model/syntax/json";
import type { Difference } from "../lib/changes";
import { sentence } from "../lib/format";

/** "config.rate_limit" as "Rate limit". */
export const pathLabel = (path: string): string =>
  sentence(path.replace(/^config\./, "").replaceAll(".", " "));

function linesOf(value: unknown): string[] {
  if ((value ?? null) === null) return [];
  if (typeof value === "string") return value.split("\n");
  return (Array.isArray(value) ? value : [value]).map((item) => stringifyJson(item));
}

/** Leaves out the lines that both sides start and end with. */
function changedLines({ before, after }: Difference): [removed: string, added: string] {
  const [from, to] = [linesOf(before), linesOf(after)];
  const shorter = Math.min(from.length, to.length);
  let [head, tail] = [0, 0];
  while (head < shorter && from[head] === to[head]) head++;
  while (head + tail < shorter && from.at(-1 - tail) === to.at(-1 - tail)) tail++;
  const middle = (lines: string[]): string => lines.slice(head, lines.length - tail).join("\n");
  return [middle(from), middle(to)];
}

export function Diff(props: { of: Difference[]; labelOf?: (path: string) => string }): ReactNode {
  const { labelOf = pathLabel } = props;
  return (
    <dl className="diff">
      {props.of.map((difference) => {
        const [removed, added] = changedLines(difference);
        return (
          <div key={difference.path}>
            <dt>{labelOf(difference.path)}</dt>
            <dd>
              {removed && <del className="bad">{removed}</del>}
              {added && <ins className="good">{added}</ins>}
            </dd>
          </div>
        );
      })}
    </dl>
  );
}
