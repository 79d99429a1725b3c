// CodeMirror, showing one file of the pack at a time.

import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  moveCompletionSelection,
  selectedCompletionIndex,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, indentOnInput } from "@codemirror/language";
import { type Diagnostic, lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { Annotation, EditorState, type Text } from "@codemirror/state";
import { EditorView, highlightActiveLine, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { completeFrom, type Schemas, type Vocabulary } from "./completion.ts";
import { inlineMessages } from "./inline-messages.ts";
import { languageOf } from "./languages.ts";
import { openFiles } from "./open-files.ts";

/** Lines and columns count characters from 1. */
interface Place {
  line: number;
  column: number;
  length: number;
}

interface Mark {
  at: Place;
  severity: Diagnostic["severity"];
  message: string;
}

/** On a change that the page made, so that it is not reported back as the user's. */
const fromPage = Annotation.define<true>();

/** With no list open, Tab is left to the browser, so that it moves on; Ctrl-] and Ctrl-[ indent. */
function completeOnTab(view: EditorView): boolean {
  if (selectedCompletionIndex(view.state) === null) moveCompletionSelection(true)(view);
  return acceptCompletion(view);
}

/** A dropped file is the page's to open, and no text to insert. */
const ignoreDroppedFiles = EditorView.domEventHandlers({
  drop: (event) => event.dataTransfer?.types.includes("Files"),
});

export class Editor {
  readonly #view: EditorView;
  readonly #onEdit: (path: string, text: string) => void;
  /** Each file keeps its own cursor and undo history. */
  readonly #states = new Map<string, EditorState>();
  #path?: string;
  #schemas?: Schemas;
  #vocabulary: Vocabulary = { states: [], events: [], tools: [], arguments: {} };

  constructor(parent: HTMLElement, onEdit: (path: string, text: string) => void) {
    this.#onEdit = onEdit;
    this.#view = new EditorView({ parent });
  }

  /** Forgets the files of the previous pack. */
  reset(): void {
    this.#states.clear();
    this.#path = undefined;
  }

  show(path: string, text: string): void {
    if (path !== this.#path) {
      if (this.#path !== undefined) this.#states.set(this.#path, this.#view.state);
      // The history of a file that is gone must not pass to the next file of its name.
      for (const known of this.#states.keys()) if (!openFiles.has(known)) this.#states.delete(known);
      this.#path = path;
      this.#view.setState(this.#states.get(path) ?? this.#newState(path, text));
      this.#view.dispatch({ effects: EditorView.scrollIntoView(this.#view.state.selection.main, { y: "center" }) });
    }
    const { doc } = this.#view.state;
    const insert = this.#view.state.toText(text);
    if (!doc.eq(insert)) {
      this.#view.dispatch({ changes: { from: 0, to: doc.length, insert }, annotations: fromPage.of(true) });
    }
  }

  mark(marks: Mark[]): void {
    const { state } = this.#view;
    const diagnostics = marks.map(({ at, severity, message }) => ({ ...rangeOf(state.doc, at), severity, message }));
    this.#view.dispatch(setDiagnostics(state, diagnostics));
  }

  reveal(place: Place, takesFocus: boolean): void {
    const { from, to } = rangeOf(this.#view.state.doc, place);
    const effects = EditorView.scrollIntoView(from, { y: "center" });
    this.#view.dispatch({ selection: { anchor: from, head: to }, effects });
    if (takesFocus) this.#view.focus();
  }

  setSchemas(schemas: Schemas): void {
    this.#schemas = schemas;
  }

  setVocabulary(vocabulary: Vocabulary): void {
    this.#vocabulary = vocabulary;
  }

  #newState(path: string, doc: string): EditorState {
    const lineEnd = doc.includes("\r\n") ? "\r\n" : "\n";
    const reportEdits = EditorView.updateListener.of(({ transactions, state }) => {
      if (transactions.some((change) => change.docChanged && !change.annotation(fromPage))) {
        this.#onEdit(path, state.doc.sliceString(0, undefined, lineEnd));
      }
    });
    const keys = [
      { key: "Tab", run: completeOnTab },
      closeBracketsKeymap,
      defaultKeymap,
      historyKeymap,
      searchKeymap,
      lintKeymap,
    ].flat();
    const extensions = [
      [lintGutter(), lineNumbers(), highlightActiveLine(), highlightSpecialChars(), inlineMessages],
      [history(), indentOnInput(), bracketMatching(), closeBrackets(), keymap.of(keys), EditorView.lineWrapping],
      // With nothing selected, Enter stays a line break.
      autocompletion({
        icons: false,
        selectOnOpen: false,
        override: [(at) => completeFrom(at, path, this.#schemas, this.#vocabulary)],
      }),
      EditorView.contentAttributes.of({ "aria-label": `Contents of ${path}`, tabindex: "0" }),
      languageOf(path),
      ignoreDroppedFiles,
      reportEdits,
    ];
    return EditorState.create({ doc, extensions });
  }
}

/** The engine counts code points, and CodeMirror UTF-16 units. */
function rangeOf(doc: Text, { line, column, length }: Place): { from: number; to: number } {
  const { from, text } = doc.line(Math.min(Math.max(line, 1), doc.lines));
  const characters = Array.from(text);
  const offset = (count: number) => from + characters.slice(0, Math.max(count, 0)).join("").length;
  return { from: offset(column - 1), to: offset(column - 1 + length) };
}
