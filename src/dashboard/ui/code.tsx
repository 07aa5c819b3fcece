import { lazy, type ReactNode, Suspense, useMemo, useState } from "react";
import { stringifyJson } from "../../model/syntax/json";
import { formatNumber } from "../lib/format";
import type { EditorProps } from "./codemirror";
import { Loading } from "./layout";

const CodeMirror = lazy(() => import("./codemirror"));

/** More than this goes to the editor, which draws only what is in view. */
const PREVIEW_LENGTH = 20_000;
const JSON_TOKEN = /("(?:[^"\\]|\\.)*(?:":?|\\?$)|-?\d[\d.eE+-]*|true|false|null)/;

export function Editor(props: EditorProps): ReactNode {
  return (
    <Suspense fallback={<Loading />}>
      <CodeMirror {...props} />
    </Suspense>
  );
}

function tokenClass(token: string): string {
  if (token.startsWith('"')) return token.endsWith('":') ? "tok-propertyName" : "tok-string";
  return "tok-number";
}

function highlight(json: string): ReactNode {
  let offset = 0;
  return json.split(JSON_TOKEN).map((part, index) => {
    offset += part.length;
    if (index % 2 === 0) return part;
    return (
      <span key={offset} className={tokenClass(part)}>
        {part}
      </span>
    );
  });
}

/** Shows text as it is, and any other value as JSON. */
export function Code({ label, value }: { label: string; value: unknown }): ReactNode {
  const [whole, setWhole] = useState(false);
  const isText = typeof value === "string";
  const text = useMemo(
    () => (typeof value === "string" ? value : stringifyJson(value ?? null, 2)),
    [value],
  );
  const start = text.slice(0, PREVIEW_LENGTH);
  const preview = useMemo(() => (isText ? start : highlight(start)), [isText, start]);
  if (whole) return <Editor label={label} language={isText ? "text" : "json"} value={text} />;
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to scroll it */}
      <figure className="code" aria-label={label} tabIndex={0}>
        <pre>{preview}</pre>
      </figure>
      {text.length > PREVIEW_LENGTH && (
        <div className="row spread muted">
          The first {formatNumber(PREVIEW_LENGTH)} of {formatNumber(text.length)} characters.
          <button type="button" className="small" onClick={() => setWhole(true)}>
            Show all
          </button>
        </div>
      )}
    </>
  );
}
