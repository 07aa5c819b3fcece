import { X } from "lucide-react";
import { type ReactNode, useSyncExternalStore } from "react";

interface Toast {
  message: string;
  tone: "good" | "bad";
}

const SHOWN_MS = { good: 4000, bad: 15_000 };

let current: Toast | null = null;
let timer: number | undefined;
const listeners = new Set<() => void>();

function show(next: Toast | null): void {
  current = next;
  window.clearTimeout(timer);
  if (next) timer = window.setTimeout(() => show(null), SHOWN_MS[next.tone]);
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const toast = (message: string, tone: Toast["tone"] = "good"): void =>
  show({ message, tone });

export function Toasts(): ReactNode {
  const shown = useSyncExternalStore(subscribe, () => current);
  return (
    <div className="toasts" role="status">
      {shown && (
        <div className={`toast ${shown.tone}`}>
          <span>{shown.message}</span>
          <button type="button" className="icon" aria-label="Dismiss" onClick={() => show(null)}>
            <X />
          </button>
        </div>
      )}
    </div>
  );
}
