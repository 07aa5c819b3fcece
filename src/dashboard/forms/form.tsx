// The one form mechanism. Values are held by react-hook-form under the paths of the API's input.
// The gateway judges them, and each refusal is shown at its field.
import { type ReactNode, use, useEffect, useEffectEvent, useRef, useState } from "react";
import { type DefaultValues, FormProvider, type Path, useForm } from "react-hook-form";
import { type ActionOptions, failureText, useAction } from "../api/actions";
import { same, type Tree } from "../lib/changes";
import { openForms } from "../lib/unsaved";
import {
  Dialog,
  type DialogProps,
  DismissContext,
  SubmitBar,
  type SubmitProps,
} from "../ui/dialog";
import { fieldErrors } from "./errors";
import { type FormScope, FormScopeContext } from "./field";

export interface FormProps<Values extends Tree, Result> extends SubmitProps, ActionOptions<Result> {
  initial: Values;
  /** What is stored, if the form starts with edits already in it. */
  stored?: Values;
  run: (values: Values) => Promise<Result>;
  /** Returns true if it has dealt with the error. */
  onError?: (error: Error) => boolean;
  readOnly?: boolean;
  /** What is typed here is not worth asking about before leaving. */
  disposable?: boolean;
  autoFocus?: boolean;
  children: ReactNode;
}

const CONTROL = ":is(input, select, textarea, [contenteditable]):not(:disabled)";

function reveal(field: Element | null | undefined): void {
  const section = field?.closest("details");
  if (section) section.open = true;
  field?.querySelector<HTMLElement>(CONTROL)?.focus();
  field?.scrollIntoView({ block: "center" });
}

export function Form<Values extends Tree, Result>(props: FormProps<Values, Result>): ReactNode {
  const { initial, stored = initial, readOnly = false, submit } = props;
  const inDialog = use(DismissContext) !== null;
  const form = useForm<Values>({
    defaultValues: initial as DefaultValues<Values>,
    shouldFocusError: false,
  });
  const element = useRef<HTMLFormElement>(null);
  const [scope] = useState<FormScope>({ readOnly, fields: new Set() });
  const [refusal, setRefusal] = useState<{ text: string | null } | null>(null);
  const baseline = useRef(stored);
  const sent = useRef(false);

  const showError = (error: Error): void => {
    sent.current = false;
    if (props.onError?.(error)) return;
    const errors = fieldErrors(
      error,
      [...scope.fields].map(({ current }) => current),
    );
    for (const { name, message } of errors) {
      if (name) form.setError(name as Path<Values>, { message });
    }
    const unplaced = errors.filter(({ name }) => !name).map(({ message }) => message);
    setRefusal({ text: errors.length ? unplaced.join(" ") || null : failureText(error) });
  };
  const send = (values: Values): Promise<Result> => {
    sent.current = true;
    return props.run(values);
  };
  const action = useAction(submit, send, { ...props, onError: showError });

  const isUnsaved = useEffectEvent(
    () => !props.disposable && !sent.current && !same(form.getValues(), baseline.current),
  );
  const takesFocus = inDialog || props.autoFocus;
  useEffect(() => {
    const node = element.current as HTMLFormElement;
    openForms.set(node, () => isUnsaved());
    if (takesFocus) node.querySelector<HTMLElement>(CONTROL)?.focus({ preventScroll: true });
    return () => void openForms.delete(node);
  }, [takesFocus]);
  // Reading the errors renders the form together with the fields that show them.
  const { errors } = form.formState;
  const revealed = useRef(refusal);
  useEffect(() => {
    const invalid = element.current?.querySelector(".invalid");
    if (!invalid || revealed.current === refusal) return;
    revealed.current = refusal;
    reveal(invalid);
  }, [refusal, errors]);

  return (
    <FormProvider {...form}>
      <FormScopeContext value={scope}>
        <form
          ref={element}
          noValidate
          onSubmit={(event) => {
            event.preventDefault();
            // React would carry it through a portal to the form beneath a dialog.
            event.stopPropagation();
            if (readOnly || action.pending) return;
            setRefusal(null);
            // An error at a field that has since been hidden must not block the form.
            form.clearErrors();
            void form.handleSubmit(action.start, () => setRefusal({ text: null }))();
          }}
        >
          <div className={inDialog ? "dialog-body stack" : "stack"}>{props.children}</div>
          {!readOnly && (
            <SubmitBar {...props} pending={action.pending} problem={refusal?.text ?? null} />
          )}
        </form>
      </FormScopeContext>
    </FormProvider>
  );
}

/** A form that closes its dialog when it succeeds. */
export function FormDialog<Values extends Tree, Result>(
  props: FormProps<Values, Result> & DialogProps,
): ReactNode {
  const finish = (result: Result): void => {
    props.onClose();
    props.onDone?.(result);
  };
  return (
    <Dialog title={props.title} wide={props.wide} onClose={props.onClose}>
      <Form {...props} onDone={finish} />
    </Dialog>
  );
}
