import type { ReactNode } from "react";
import { useUrlState } from "../lib/url-state";

/** Pages by the `cursor` in the address bar, so Back goes to the page before. */
export function Pager({
  next,
  children,
}: {
  next: string | null;
  children?: ReactNode;
}): ReactNode {
  const [{ cursor }, change] = useUrlState();
  if (!cursor && !next && !children) return null;
  const turn = (to: string | undefined): void => {
    change({ cursor: to });
    scrollTo(0, 0);
  };
  return (
    <div className="pager">
      <span className="muted">{children}</span>
      <button type="button" className="small" disabled={!cursor} onClick={() => turn(undefined)}>
        Newest
      </button>
      <button
        type="button"
        className="small"
        disabled={!next}
        onClick={() => turn(next ?? undefined)}
      >
        Older
      </button>
    </div>
  );
}
