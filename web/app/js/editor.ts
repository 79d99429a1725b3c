// CodeMirror, showing one file of the pack at a time.

import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  completionStatus,
  moveCompletionSelection,
  selectedCompletionIndex,
  startCompletion,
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
import { changeTo, withChanges } from "./text-changes.ts";
import { typedNames } from "./typed-names.ts";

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
  /** That of the file on show, with its own line ends. */
  #text = "";
  #schemas?: Schemas;
  #vocabulary: Vocabulary = { states: [], events: [], tools: [], arguments: {} };
  #isVocabularyCurrent = false;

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
    this.#text = text;
    const { state } = this.#view;
    const doc = state.toText(text);
    if (!state.doc.eq(doc)) this.#view.dispatch({ ...changeTo(state, doc), annotations: fromPage.of(true) });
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

  /** It is not current while the files have changed since they last loaded. */
  setVocabulary(vocabulary: Vocabulary, isCurrent: boolean): void {
    const hasChanged = JSON.stringify(vocabulary) !== JSON.stringify(this.#vocabulary);
    [this.#vocabulary, this.#isVocabularyCurrent] = [vocabulary, isCurrent];
    if (hasChanged && completionStatus(this.#view.state) === "active") startCompletion(this.#view);
  }

  #newState(path: string, doc: string): EditorState {
    const reportEdits = EditorView.updateListener.of(({ transactions }) => {
      for (const { changes, startState } of transactions.filter((it) => it.docChanged && !it.annotation(fromPage))) {
        this.#text = withChanges(this.#text, startState.doc, changes);
        this.#onEdit(path, this.#text);
      }
    });
    const vocabulary = () => (this.#isVocabularyCurrent ? this.#vocabulary : typedNames(path, this.#vocabulary));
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
        override: [(at) => completeFrom(at, path, this.#schemas, vocabulary)],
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
