import type { ReactNode } from "react";
import { useAction } from "../api/queries";
import { FormDialog } from "./dialog";

interface Props {
  title: string;
  submit: string;
  done: string;
  run: () => Promise<unknown>;
  onClose: () => void;
  onDone?: () => void;
  children: ReactNode;
}

/** Asks before a step that cannot be undone. */
export function Confirm({ done, run, onDone, ...dialog }: Props): ReactNode {
  const finish = (): void => {
    dialog.onClose();
    onDone?.();
  };
  return (
    <FormDialog
      {...dialog}
      danger
      action={useAction(run, { done, onDone: finish, inline: true })}
    />
  );
}
