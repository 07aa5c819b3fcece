import { Search } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { UrlState } from "../lib/url-state";
import { Empty } from "../ui/layout";

export const searchOf = ({ q }: UrlState): UrlState | null => (q ? { q } : null);

interface Props {
  state: UrlState;
  autoFocus?: boolean;
  onChange: (changes: UrlState) => void;
}

export function SearchBox({ state, autoFocus, onChange }: Props): ReactNode {
  const searched = state.q ?? "";
  const [text, setText] = useState(searched);
  useEffect(() => setText(searched), [searched]);
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (autoFocus) input.current?.focus();
  }, [autoFocus]);
  const search = (q: string): void => onChange({ q });
  return (
    <form
      className="search"
      onSubmit={(event) => {
        event.preventDefault();
        search(text.trim());
      }}
    >
      <Search />
      <input
        ref={input}
        type="search"
        aria-label="Search"
        placeholder="Order number, email or id ↵"
        value={text}
        onChange={({ target }) => {
          setText(target.value);
          if (!target.value && searched) search("");
        }}
      />
    </form>
  );
}

export function NothingFound({ partial }: { partial: boolean }): ReactNode {
  if (partial) return <Empty title="Nothing found so far">Go on with Older.</Empty>;
  return <Empty title="Nothing found" />;
}
