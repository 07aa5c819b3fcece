// The one way to change anything. An action runs once however often it is pressed, and its
// outcome is announced even if the dialog that started it has closed.
import { type MouseEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { toast } from "../ui/toasts";
import { ApiError, isOutage } from "./client";
import { endSessionIfRefused, queryClient } from "./queries";

/** One slow read must not lock a button for long. */
const REFRESH_WAIT_MS = 3000;

/** Refusals whose own text speaks of the API. */
const WORDING: Record<string, string> = {
  insufficient_scope: "Your sign-in does not allow this.",
  changed_meanwhile: "Someone changed it meanwhile. Look at it again first.",
};

export function failureText(error: Error): string {
  if (isOutage(error))
    return "No clear answer came from the gateway, so this may have been done. You can try again.";
  return (error instanceof ApiError && WORDING[error.code]) || error.message;
}

export interface ActionOptions<Result> {
  /** Announced on success. */
  done?: string | ((result: Result) => string);
  /** Runs only if the caller is still on screen. */
  onDone?: (result: Result) => void;
  /** Shows the error in place, while the caller is still on screen. */
  onError?: (error: Error) => void;
}

export interface Action<Input> {
  start: (input: Input) => void;
  /** True until the screen shows the result. */
  pending: boolean;
}

/** `name` says which action failed, once nothing else on screen does. */
export function useAction<Result, Input = void>(
  name: string,
  run: (input: Input) => Promise<Result>,
  { done, onDone, onError }: ActionOptions<Result> = {},
): Action<Input> {
  const [pending, setPending] = useState(false);
  // State would change a render too late to stop a second press.
  const running = useRef(false);
  const onScreen = useRef(true);
  useEffect(
    () => () => {
      onScreen.current = false;
    },
    [],
  );
  const start = async (input: Input): Promise<void> => {
    if (running.current) return;
    running.current = true;
    setPending(true);
    try {
      const result = await run(input);
      if (done) toast(typeof done === "string" ? done : done(result));
      // Leave a deleted record's screen before everything is read again.
      if (onScreen.current) flushSync(() => onDone?.(result));
      const patience = new Promise((resolve) => setTimeout(resolve, REFRESH_WAIT_MS));
      await Promise.race([queryClient.invalidateQueries(), patience]);
    } catch (error) {
      endSessionIfRefused(error);
      if (onScreen.current && onError) onError(error as Error);
      else toast(`${name}: ${failureText(error as Error)}`, "bad");
      void queryClient.invalidateQueries();
    }
    running.current = false;
    setPending(false);
  };
  return { start, pending };
}

/** A fast gateway answers between the two clicks of a double click. */
export const isRepeatClick = (click: MouseEvent): boolean => click.detail > 1;

interface ButtonProps<Result> extends ActionOptions<Result> {
  name: string;
  run: () => Promise<Result>;
  className?: string;
  /** By default the name. */
  children?: ReactNode;
}

export function ActionButton<Result>(props: ButtonProps<Result>): ReactNode {
  const { name, run, className = "small", children = name, ...options } = props;
  const { start, pending } = useAction(name, run, options);
  return (
    <button
      type="button"
      className={className}
      aria-label={name}
      // A disabled button would drop the keyboard's focus.
      aria-disabled={pending}
      onClick={(click) => isRepeatClick(click) || start()}
    >
      {children}
    </button>
  );
}
