import { X } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { createStore } from "../lib/store";

interface Toast {
  message: string;
  tone: "good" | "bad";
}

const SUCCESS_SHOWN_MS = 4000;
const MAX_SHOWN = 3;

const toasts = createStore<Toast[]>([]);

const dismiss = (gone: Toast): void => toasts.set(toasts.get().filter((each) => each !== gone));

/** A success goes by itself. A failure stays until it is dismissed. */
export function toast(message: string, tone: Toast["tone"] = "good"): void {
  const next = { message, tone };
  const kept = toasts.get().filter((each) => each.tone === "bad" && each.message !== message);
  toasts.set([...kept, next].slice(-MAX_SHOWN));
  if (tone === "good") setTimeout(() => dismiss(next), SUCCESS_SHOWN_MS);
}

export function Toasts(): ReactNode {
  const shown = toasts.use();
  const layer = useRef<HTMLDivElement>(null);
  // Each new toast must rise above any dialog.
  useEffect(() => {
    layer.current?.hidePopover();
    layer.current?.showPopover();
  }, [shown]);
  return (
    <div ref={layer} className="toasts" role="status" popover="manual">
      {shown.map((each) => (
        <div key={each.message} className={`toast ${each.tone}`}>
          <span>{each.message}</span>
          <button
            type="button"
            className="icon"
            aria-label="Close message"
            onClick={() => dismiss(each)}
          >
            <X />
          </button>
        </div>
      ))}
    </div>
  );
}
