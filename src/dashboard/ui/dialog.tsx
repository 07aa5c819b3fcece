import { X } from "lucide-react";
import {
  createContext,
  Fragment,
  type ReactNode,
  Suspense,
  type SyntheticEvent,
  use,
  useId,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { createPortal } from "react-dom";
import { isRepeatClick } from "../api/actions";
import { createStore } from "../lib/store";
import { mayDiscard } from "../lib/unsaved";
import { Problem } from "./layout";

export interface DialogProps {
  title: string;
  onClose: () => void;
  wide?: boolean;
  children: ReactNode;
}

/** Closes the dialog around the caller, asking first if that would lose anything. */
export const DismissContext = createContext<(() => void) | null>(null);

/** A native modal dialog, which traps focus, closes on Escape and hands focus back. */
export function Dialog({ title, onClose, wide, children }: DialogProps): ReactNode {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  const dismiss = (): void => {
    if (element.current && mayDiscard(element.current)) onClose();
  };
  const onEscape = (event: SyntheticEvent): void => {
    // React would carry it through the portal to a dialog beneath.
    event.stopPropagation();
    event.preventDefault();
    dismiss();
  };
  return createPortal(
    <dialog
      ref={element}
      className={wide ? "wide" : undefined}
      aria-labelledby={titleId}
      onCancel={onEscape}
      // A second Escape closes a dialog whatever its script says.
      onClose={() => element.current?.showModal()}
    >
      <h2 id={titleId}>{title}</h2>
      <DismissContext value={dismiss}>{children}</DismissContext>
      <button type="button" className="icon dialog-close" aria-label="Close" onClick={dismiss}>
        <X />
      </button>
    </dialog>,
    document.body,
  );
}

export interface SubmitProps {
  submit: string;
  danger?: boolean;
  /** There is nothing to submit yet. */
  blocked?: boolean;
  /** Stands before the submit button. */
  secondary?: ReactNode;
}

/** The foot of a form or a confirmation. */
export function SubmitBar(
  props: SubmitProps & { pending: boolean; problem: string | null },
): ReactNode {
  const dismiss = use(DismissContext);
  return (
    <div className={dismiss ? "dialog-foot" : "save-bar"}>
      <Problem error={props.problem} />
      {props.secondary}
      {dismiss && (
        <button type="button" onClick={dismiss}>
          {props.pending ? "Go on in the background" : "Cancel"}
        </button>
      )}
      <button
        type="submit"
        className={props.danger ? "danger" : "primary"}
        disabled={props.blocked}
        aria-disabled={props.pending}
        onClick={(click) => isRepeatClick(click) && click.preventDefault()}
      >
        {props.submit}
      </button>
    </div>
  );
}

type Content = (close: () => void) => ReactNode;

interface OpenerProps {
  label: ReactNode;
  /** The accessible name, where the label alone is ambiguous. */
  name?: string;
  className?: string;
  children: Content;
}

/** A button, and the dialog it opens. */
export function Opener({ label, name, className, children }: OpenerProps): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button
        type="button"
        className={className}
        aria-label={name}
        title={name}
        onClick={() => setOpen(true)}
      >
        {label}
      </button>
      {open && <Suspense>{children(() => setOpen(false))}</Suspense>}
    </>
  );
}

const detached = createStore<{ key: number; content: Content }[]>([]);
let lastKey = 0;

/** Shows an outcome that must be seen, whichever screen is open by then. */
export function showDialog(content: Content): void {
  detached.set([...detached.get(), { key: ++lastKey, content }]);
}

export function DetachedDialog(): ReactNode {
  useLayoutEffect(() => () => detached.set([]), []);
  const [first] = detached.use();
  const close = (): void => detached.set(detached.get().filter((each) => each !== first));
  return first && <Fragment key={first.key}>{first.content(close)}</Fragment>;
}
