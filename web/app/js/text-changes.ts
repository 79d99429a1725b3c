// Between a file's own text and CodeMirror's, which knows only one kind of line end.

import type { ChangeSet, EditorState, Text, TransactionSpec } from "@codemirror/state";

const LINE_END = /\r\n?|\n/g;

/** `text` is the file's, of which `doc` was made. Each line that is not touched keeps its own end. */
export function withChanges(text: string, doc: Text, changes: ChangeSet): string {
  const ends = [...text.matchAll(LINE_END)];
  const starts = [0, ...ends.map((end) => end.index + end[0].length)];
  const offsetOf = (position: number) => {
    const line = doc.lineAt(position);
    return (starts[line.number - 1] ?? 0) + position - line.from;
  };
  let [changed, done] = ["", 0];
  changes.iterChanges((from, to, _from, _to, inserted) => {
    const lineEnd = (ends[doc.lineAt(from).number - 1] ?? ends.at(-1))?.[0] ?? "\n";
    changed += text.slice(done, offsetOf(from)) + inserted.sliceString(0, inserted.length, lineEnd);
    done = offsetOf(to);
  });
  return changed + text.slice(done);
}

/** Replaces only what differs. If that holds the cursor, it goes to the nearest line with the text of its own. */
export function changeTo(state: EditorState, doc: Text): TransactionSpec {
  const [old, text] = [state.doc.toString(), doc.toString()];
  let [from, kept] = [0, 0];
  const shorter = Math.min(old.length, text.length);
  while (from < shorter && old[from] === text[from]) from++;
  while (from + kept < shorter && old.at(-1 - kept) === text.at(-1 - kept)) kept++;
  const changes = { from, to: old.length - kept, insert: text.slice(from, text.length - kept) };

  const { head } = state.selection.main;
  if (head <= changes.from || head >= changes.to) return { changes };
  const own = state.doc.lineAt(head);
  const same = [...doc.iterLines()].flatMap((line, index) => (line === own.text ? [index + 1] : []));
  const [nearest] = same.sort((a, b) => Math.abs(a - own.number) - Math.abs(b - own.number));
  const line = doc.line(nearest ?? Math.min(own.number, doc.lines));
  return { changes, selection: { anchor: Math.min(line.from + head - own.from, line.to) } };
}
