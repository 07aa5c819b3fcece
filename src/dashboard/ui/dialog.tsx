import { X } from "lucide-react";
import {
  type ReactNode,
  type SyntheticEvent,
  useId,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { createPortal } from "react-dom";
import { Problem } from "./layout";

interface DialogProps {
  title: string;
  onClose: () => void;
  wide?: boolean;
  children: ReactNode;
}

/** A native modal dialog, which traps focus, closes on Escape and hands focus back. */
export function Dialog({ title, onClose, wide, children }: DialogProps): ReactNode {
  const element = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  const dismiss = (event: SyntheticEvent): void => {
    event.stopPropagation();
    onClose();
  };
  return createPortal(
    <dialog
      ref={element}
      className={wide ? "wide" : undefined}
      aria-labelledby={titleId}
      // `close` comes a frame after Escape, and a key pressed in between would find the dialog still counted as open.
      onCancel={dismiss}
      onClose={dismiss}
    >
      <h2 id={titleId}>{title}</h2>
      {children}
      <button type="button" className="icon dialog-close" aria-label="Close" onClick={onClose}>
        <X />
      </button>
    </dialog>,
    document.body,
  );
}

interface FormDialogProps extends DialogProps {
  action: { mutate: () => void; isPending: boolean; error: Error | null };
  submit: string;
  danger?: boolean;
  blocked?: boolean;
}

export function FormDialog({
  action,
  submit,
  danger,
  blocked,
  children,
  ...dialog
}: FormDialogProps): ReactNode {
  return (
    <Dialog {...dialog}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          // React would carry it through the portal to a form around the dialog's button.
          event.stopPropagation();
          action.mutate();
        }}
      >
        <div className="dialog-body stack">{children}</div>
        <div className="dialog-foot">
          <Problem error={action.error} />
          <button type="button" onClick={dialog.onClose}>
            Cancel
          </button>
          <button
            type="submit"
            className={danger ? "danger" : "primary"}
            disabled={action.isPending || blocked}
          >
            {submit}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

interface OpenerProps {
  label: ReactNode;
  /** The accessible name, where the label alone is ambiguous. */
  name?: string;
  className?: string;
  children: (close: () => void) => ReactNode;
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
      {open && children(() => setOpen(false))}
    </>
  );
}
