import { useSearchParams } from "wouter";

export type UrlState = Record<string, string | undefined>;
type Change = (changes: UrlState, options?: { replace: boolean }) => void;

/** The address bar's query as state. An empty value removes its key. */
export function useUrlState(): [UrlState, Change] {
  const [params, setParams] = useSearchParams();
  const state = Object.fromEntries(params);
  const change: Change = (changes, options) =>
    setParams(
      Object.entries({ ...state, ...changes }).flatMap(([name, value]) =>
        value ? [[name, value]] : [],
      ),
      options,
    );
  return [state, change];
}
