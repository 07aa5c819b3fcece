import { type ReactNode, useState } from "react";
import { type ActionOptions, failureText, useAction } from "../api/actions";
import { Dialog, type DialogProps, SubmitBar, type SubmitProps } from "./dialog";

interface Props<Result> extends DialogProps, SubmitProps, Omit<ActionOptions<Result>, "onError"> {
  run: () => Promise<Result>;
  /** The dialog's own words for a refusal. */
  wording?: (error: Error) => string | undefined;
}

/** Asks before a step that cannot be undone. */
export function Confirm<Result>(props: Props<Result>): ReactNode {
  const { title, onClose, children, run, done, onDone, wording, danger = true, ...bar } = props;
  const [problem, setProblem] = useState<string | null>(null);
  const { start, pending } = useAction(title.replace(/\?$/, ""), run, {
    done,
    onDone(result) {
      onClose();
      onDone?.(result);
    },
    onError: (error) => setProblem(wording?.(error) ?? failureText(error)),
  });
  return (
    <Dialog title={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          // React would carry it through the portal to a form around the dialog's button.
          event.stopPropagation();
          setProblem(null);
          start();
        }}
      >
        <div className="dialog-body stack">{children}</div>
        <SubmitBar {...bar} danger={danger} pending={pending} problem={problem} />
      </form>
    </Dialog>
  );
}
