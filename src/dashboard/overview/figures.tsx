import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Metrics, MetricsSubject } from "../../model/schemas/metrics";
import { useCatalog } from "../api/catalog";
import { withQuery } from "../api/client";
import { type Read, useApi } from "../api/queries";
import type { ListFilter } from "../history/filters";
import { DURATION_UNITS, formatNumber } from "../lib/format";
import { useUrlState } from "../lib/url-state";
import type { Tone } from "../ui/layout";
import type { Range } from "../ui/range-picker";

/** The last hour, or less on a new instance, whose traffic would be a sliver of the chart. */
function useDefaultStart(): string {
  const { sources, destinations } = useCatalog();
  const age = Math.max(
    ...[...sources, ...destinations].map(({ created_at }) => Date.now() - Date.parse(created_at)),
  );
  const minutes = [5, 15].find((span) => age < span * DURATION_UNITS.min);
  return minutes ? `now-${minutes}m` : "now-1h";
}

export function useRange(): [Range, (range: Range) => void] {
  const start = useDefaultStart();
  const [{ from = start, to }, change] = useUrlState();
  return [{ from, to }, change];
}

export const useMetrics = (subject: MetricsSubject, filter: ListFilter): Read<Metrics> =>
  useApi(withQuery(`/metrics/${subject}`, filter), { every: 5000 });

interface Props {
  label: string;
  value: string | number | undefined;
  note?: string;
  tone?: Tone;
  href: string;
}

export function Figure({ label, value = "–", note, tone, href }: Props): ReactNode {
  return (
    <Link href={href} className={`card tile ${tone ?? ""}`}>
      <span className="muted">{label}</span>
      <span className="figure">{typeof value === "number" ? formatNumber(value) : value}</span>
      <small>{note}</small>
    </Link>
  );
}
