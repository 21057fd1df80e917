// An edit that VS Code takes although the user has typed on, unless the typing reached or shifted its lines.
//
// VS Code refuses an edit if any key came while it was on its way, which over a slow link is always. It
// checks no version under a URI that only the window resolves to the document. In place of that check go
// guards: each deletes the same range twice, which is nothing while the range is empty, and otherwise an
// overlap, for which VS Code refuses the whole edit.
import * as vscode from "vscode";

const FAR = 2 ** 30; // VS Code takes it as the end of a line, or of the document
const MAX_PARTS = 1000; // from which VS Code joins an edit's parts into one, cursor and all
const SHIFTS = [-4, -3, -2, -1, 1, 2, 3, 4]; // in lines, by the keys of one round trip

export interface UnversionedEdit {
  uri: vscode.Uri;
  edits: vscode.TextEdit[];
}

/** Adds guards to the edits. Returns undefined if guards cannot cover what the next keys may do. */
export function withoutVersionCheck(
  document: vscode.TextDocument,
  edits: vscode.TextEdit[],
): UnversionedEdit | undefined {
  const cursor = soleCursor(document);
  if (cursor === undefined || document.uri.scheme !== "file") return undefined;
  const lines = new Set(edits.flatMap(({ range }) => linesAround(document, range)));
  if (lines.has(cursor)) return undefined;
  // Lines that come and go at the cursor shift only what is below it.
  const below = edits.some(({ range }) => range.start.line > cursor);
  const first = below ? cursor + 1 : 0;
  const last = below ? document.lineCount - 1 : cursor - 1;
  for (const shift of SHIFTS) {
    const line = lineThatGrows(document, first, last, shift);
    if (line !== undefined) lines.add(line);
    else if (below && shift === -1) return undefined;
  }
  const ranges = [...lines].map(
    (line) => new vscode.Range(endOf(document, line), new vscode.Position(line, FAR)),
  );
  if (below) ranges.push(new vscode.Range(last, FAR, FAR, 0)); // empty until there are more lines
  const guards = ranges.map((range) => vscode.TextEdit.delete(range));
  const parts = [...edits.flatMap((edit) => cutAtLineEnds(document, edit)), ...guards, ...guards];
  const uri = document.uri.with({ path: document.uri.path.replace(/[^/]*$/, "./$&") });
  return parts.length < MAX_PARTS ? { uri, edits: parts } : undefined;
}

/** Returns the cursor's line, if the next key can change no other. */
function soleCursor(document: vscode.TextDocument): number | undefined {
  const editor = vscode.window.activeTextEditor;
  const simple = editor?.document === document && editor.selections.length === 1;
  return simple && editor.selection.isSingleLine ? editor.selection.active.line : undefined;
}

function linesAround(document: vscode.TextDocument, { start, end }: vscode.Range): number[] {
  const first = Math.max(start.line - 1, 0);
  const wholeLines = end.character === 0 && end.line > start.line;
  const last = Math.min(wholeLines ? end.line : end.line + 1, document.lineCount - 1);
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

/** Guards only notice growth. This is the last of these lines that grows if the text moves down so far. */
function lineThatGrows(
  document: vscode.TextDocument,
  first: number,
  last: number,
  shift: number,
): number | undefined {
  for (let line = last + Math.min(shift, 0); line >= first + Math.max(shift, 0); line--)
    if (endOf(document, line - shift).character > endOf(document, line).character) return line;
  return undefined;
}

/** A guard may lie between two parts of an edit, but not inside one. */
function cutAtLineEnds(
  document: vscode.TextDocument,
  { range, newText }: vscode.TextEdit,
): vscode.TextEdit[] {
  const parts = [];
  let from = range.start;
  for (let line = range.start.line; line <= range.end.line; line++) {
    const to = line < range.end.line ? endOf(document, line) : range.end;
    parts.push(vscode.TextEdit.replace(new vscode.Range(from, to), parts.length ? "" : newText));
    from = to;
  }
  return parts;
}

function endOf(document: vscode.TextDocument, line: number): vscode.Position {
  return document.lineAt(line).range.end;
}
