// A search looks for a whole value, which is indexed. If that finds nothing, a slower scan for
// any text is offered.
import { Search } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { type UrlState, useUrlState } from "../lib/url-state";
import { Empty } from "../ui/layout";

export const searchOf = ({ value, q }: UrlState): UrlState | null =>
  value || q ? { value, q } : null;

interface Props {
  state: UrlState;
  autoFocus?: boolean;
  onChange: (changes: UrlState) => void;
}

export function SearchBox({ state, autoFocus, onChange }: Props): ReactNode {
  const searched = state.value ?? state.q ?? "";
  const [text, setText] = useState(searched);
  useEffect(() => setText(searched), [searched]);
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (autoFocus) input.current?.focus();
  }, [autoFocus]);
  const search = (value: string): void => onChange({ value, q: "" });
  return (
    <>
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
      {state.q && <span className="chip">Within any text</span>}
    </>
  );
}

export function NothingFound({ partial }: { partial: boolean }): ReactNode {
  const [{ value, cursor }, change] = useUrlState();
  if (partial) return <Empty title="Nothing found so far">Go on with Older.</Empty>;
  if (cursor) return <Empty title="Nothing more found" />;
  if (!value) return <Empty title="Nothing found" />;
  return (
    <Empty title="No field has exactly this value">
      <button type="button" onClick={() => change({ value: "", q: value })}>
        Look for it within any text
      </button>
    </Empty>
  );
}
