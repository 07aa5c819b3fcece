import { useEffect } from "react";
import { useLocation, useSearchParams } from "wouter";
import type { EventFilter, RequestFilter } from "../../model/schemas/history";
import { WAITING_STATUSES } from "../../model/vocabulary";
import { withQuery } from "../api/client";
import { createStore } from "../lib/store";

export type FilterKey = keyof EventFilter | keyof RequestFilter;
export type ListFilter = Partial<Record<FilterKey, string>>;

export const WAITING = WAITING_STATUSES.join(",");
/** An ignored event has the status CANCELLED too. */
export const IGNORED = { status: "CANCELLED", ignored: "true" } as const satisfies ListFilter;
export const CANCELLED = { status: "CANCELLED", ignored: "false" } as const satisfies ListFilter;
export const UNRESOLVED = { status: "FAILED", unresolved: "true" } as const satisfies ListFilter;

/** The list that was open last, with its filters, for a trace to lead back to. */
export const lastList = createStore<[label: string, href: string] | null>(null);

export function useRememberedList(label: string): void {
  const [path] = useLocation();
  const search = `${useSearchParams()[0]}`;
  useEffect(
    () => lastList.set([label, search ? `${path}?${search}` : path]),
    [label, path, search],
  );
}

export const eventsHref = (filter: ListFilter): string => withQuery("/events", filter);
export const requestsHref = (filter: ListFilter): string => withQuery("/requests", filter);

export const traceHref = (requestId: string, eventId: string): string =>
  `/requests/${requestId}?event=${eventId}`;
