// A form for a stored record. It reads the record afresh, and sends only what the user changed,
// with the version that it read. If the record has changed meanwhile nothing is saved: the form
// starts again from the new record with the user's edits on top, and shows what the other did.
import { type ReactNode, useState } from "react";
import type { ResourceKind } from "../api/catalog";
import { call, hasStatus } from "../api/client";
import { useFresh } from "../api/queries";
import { useCan } from "../api/session";
import { applyPatch, type Difference, differences, patchOf, type Tree } from "../lib/changes";
import { sentence } from "../lib/format";
import { Dialog } from "../ui/dialog";
import { Diff, pathLabel } from "../ui/diff";
import { Loaded } from "../ui/layout";
import { Form } from "./form";

interface Versioned {
  version: number;
  paused_at?: string | null;
  disabled_at?: string | null;
}

export interface Editing<Model, Values> {
  noun: string;
  /** Without a record, the values of a new one. */
  valuesOf: (record: Model | undefined) => Values;
  /** The API's input for these values, in full. */
  inputOf: (values: Values) => Tree;
}

interface Props<Model, Values> extends Editing<Model, Values> {
  /** The record to edit, or with `isNew` the collection to add to. */
  path: string;
  isNew?: boolean;
  secondary?: ReactNode;
  onSaved: (record: Model) => void;
  children: (record: Model | undefined) => ReactNode;
}

class Conflict<Model, Values> extends Error {
  constructor(
    readonly record: Model,
    readonly values: Values,
    readonly theirs: Difference[],
    /** Those of their changes that saving would replace. */
    readonly replaced: Difference[],
  ) {
    super("Nothing was saved, since someone changed it meanwhile.");
  }
}

async function update<Model extends Versioned, Values extends Tree>(
  props: Props<Model, Values>,
  record: Model,
  values: Values,
): Promise<Model> {
  const { path, valuesOf, inputOf } = props;
  const before = inputOf(valuesOf(record));
  const patch = patchOf(before, inputOf(values));
  if (Object.keys(patch).length === 0) return record;
  try {
    return await call<Model>("PATCH", path, patch, {
      headers: { "if-match": `"${record.version}"` },
    });
  } catch (error) {
    if (!hasStatus(error, 412)) throw error;
  }
  const current = await call<Model>("GET", path);
  const now = inputOf(valuesOf(current));
  const mine = differences(now, applyPatch(now, patch));
  // An earlier try was saved, and only its answer was lost.
  if (mine.length === 0) return current;
  const theirs = differences(before, now);
  const switched =
    current.paused_at !== record.paused_at || current.disabled_at !== record.disabled_at;
  // Pausing and disabling make a new version too, but change nothing in the form.
  if (theirs.length === 0 && switched) return update(props, current, values);
  const edits = patchOf(valuesOf(record), values);
  const replaced = theirs.filter(({ path }) => mine.some((edit) => edit.path === path));
  throw new Conflict(current, applyPatch(valuesOf(current), edits), theirs, replaced);
}

function ConflictNotice<Model, Values>(props: {
  conflict: Conflict<Model, Values>;
  onDiscard: () => void;
}): ReactNode {
  const { message, theirs, replaced } = props.conflict;
  return (
    <div className="notice warn stack" role="alert" ref={scrollToNotice}>
      <b>{message}</b>
      {theirs.length ? <Diff of={theirs} /> : <p>They changed a secret, or nothing shown here.</p>}
      <p>
        The form now holds their version with your edits on top.{" "}
        {replaced.length
          ? `Saving again replaces their ${replaced.map(({ path }) => pathLabel(path)).join(", ")}.`
          : "Save again to keep both."}
      </p>
      <div>
        <button type="button" className="small" onClick={props.onDiscard}>
          Discard my edits
        </button>
      </div>
    </div>
  );
}

const scrollToNotice = (notice: HTMLElement | null): void =>
  void notice?.scrollIntoView({ block: "center" });

function RecordForm<Model extends Versioned, Values extends Tree>(
  props: Props<Model, Values> & { loaded?: Model },
): ReactNode {
  const { noun, path, valuesOf, inputOf, loaded } = props;
  const [{ round, record, conflict }, setState] = useState({
    round: 0,
    record: loaded,
    conflict: null as Conflict<Model, Values> | null,
  });
  const onError = (error: Error): boolean => {
    if (!(error instanceof Conflict)) return false;
    setState({ round: round + 1, record: error.record, conflict: error });
    return true;
  };
  const stored = valuesOf(record);
  return (
    <Form
      key={round}
      initial={conflict?.values ?? stored}
      stored={stored}
      readOnly={!useCan("control:write")}
      autoFocus={round > 0}
      submit={`Save ${noun}`}
      secondary={props.secondary}
      done={`${sentence(noun)} saved`}
      run={(values) =>
        record ? update(props, record, values) : call<Model>("POST", path, inputOf(values))
      }
      onDone={props.onSaved}
      onError={onError}
    >
      {conflict && (
        <ConflictNotice
          conflict={conflict}
          onDiscard={() => setState({ round: round + 1, record, conflict: null })}
        />
      )}
      {props.children(record)}
    </Form>
  );
}

function StoredForm<Model extends Versioned, Values extends Tree>(
  props: Props<Model, Values>,
): ReactNode {
  return (
    <Loaded query={useFresh<Model>(props.path)}>
      {(loaded) => <RecordForm {...props} loaded={loaded} />}
    </Loaded>
  );
}

export function SettingsForm<Model extends Versioned, Values extends Tree>(
  props: Props<Model, Values>,
): ReactNode {
  return props.isNew ? <RecordForm {...props} /> : <StoredForm {...props} />;
}

export interface RecordDialogProps<Model> {
  /** Without it, the dialog makes a new record. */
  id?: string;
  onClose: () => void;
  onSaved?: (record: Model) => void;
}

export function RecordDialog<Model extends Versioned, Values extends Tree>(
  props: RecordDialogProps<Model> &
    Editing<Model, Values> &
    Pick<Props<Model, Values>, "children"> & { kind: ResourceKind | "members"; wide?: boolean },
): ReactNode {
  const { id, kind, noun, wide, onClose, onSaved } = props;
  const verb = useCan("control:write") ? "Edit" : "View";
  return (
    <Dialog title={`${id ? verb : "New"} ${noun}`} wide={wide} onClose={onClose}>
      <SettingsForm
        {...props}
        path={id ? `/${kind}/${encodeURIComponent(id)}` : `/${kind}`}
        isNew={!id}
        onSaved={(record) => {
          onClose();
          onSaved?.(record);
        }}
      />
    </Dialog>
  );
}
