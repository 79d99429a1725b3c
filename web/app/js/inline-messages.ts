// Writes each error's message under its line, so that reading it takes no mouse.
// The style sheet draws it from an attribute: beside a widget, typing over a line's end can swallow the line break.

import { forEachDiagnostic, setDiagnosticsEffect } from "@codemirror/lint";
import { type EditorState, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";

function messagesOf(state: EditorState): DecorationSet {
  const firstByLine = new Map<number, string>();
  forEachDiagnostic(state, ({ severity, message }, from) => {
    const start = state.doc.lineAt(from).from;
    if (severity === "error" && !firstByLine.has(start)) firstByLine.set(start, message);
  });
  const line = (message: string) => Decoration.line({ attributes: { "data-message": message } });
  return Decoration.set(
    [...firstByLine].map(([start, message]) => line(message).range(start)),
    true,
  );
}

export const inlineMessages = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (messages, change) =>
    change.docChanged || change.effects.some((effect) => effect.is(setDiagnosticsEffect))
      ? messagesOf(change.state)
      : messages,
  provide: (field) => EditorView.decorations.from(field),
});
