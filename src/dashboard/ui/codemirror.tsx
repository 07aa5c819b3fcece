import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { javascriptLanguage } from "@codemirror/lang-javascript";
import { jsonLanguage } from "@codemirror/lang-json";
import { bracketMatching, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { EditorState } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";

const LANGUAGES = { json: jsonLanguage, javascript: javascriptLanguage, text: [] };

/** Left to itself, Chromium types over coloured text with an inline style, which the page bans. */
const replaceSelectionDirectly = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { state } = view;
    if (inputType !== "insertText" || !data || state.readOnly || state.selection.main.empty)
      return false;
    view.dispatch(state.replaceSelection(data), { userEvent: "input.type" });
    return true;
  },
});

export interface EditorProps {
  label: string;
  language: keyof typeof LANGUAGES;
  /** Read when the editor opens. */
  value: string;
  /** Without it the text is read-only. */
  onChange?: (value: string) => void;
}

export default function CodeMirror({ label, language, value, onChange }: EditorProps): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const changed = useEffectEvent((text: string) => onChange?.(text));
  const open = useEffectEvent(
    () =>
      new EditorView({
        parent: parent.current as HTMLElement,
        doc: value,
        // Tab is left unbound, so that it moves focus on.
        extensions: [
          EditorView.cspNonce.of(
            document.querySelector<HTMLMetaElement>("meta[name=csp-nonce]")?.content ?? "",
          ),
          EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
          EditorView.updateListener.of(
            (update) => update.docChanged && changed(update.state.doc.toString()),
          ),
          replaceSelectionDirectly,
          EditorView.lineWrapping,
          EditorState.readOnly.of(!onChange),
          LANGUAGES[language],
          syntaxHighlighting(classHighlighter),
          keymap.of([...defaultKeymap, ...historyKeymap]),
          lineNumbers(),
          history(),
          bracketMatching(),
          indentOnInput(),
        ],
      }),
  );
  useEffect(() => {
    const view = open();
    return () => view.destroy();
  }, []);
  return <div className="editor" ref={parent} />;
}
