// Colours the server's hunks. VS Code's diff editor would line the texts up in its own way, and so show
// other changes than those that the buttons decide.
import * as vscode from "vscode";
import { REVIEW_SCHEME } from "../buffers/documents";
import { splitLines, type Block, type Drawing } from "./proposal";

export class HunkDecorations {
  private readonly removed = new Style("removed", "M4 8h8");
  private readonly added = new Style("inserted", "M4 8h8M8 4v8");
  private readonly subscriptions = vscode.Disposable.from(
    this.removed,
    this.added,
    vscode.window.onDidChangeVisibleTextEditors(() => this.paint()),
    vscode.workspace.onDidChangeTextDocument(
      ({ document }) => document.uri.scheme === REVIEW_SCHEME && this.paint(),
    ),
  );

  constructor(private readonly drawingAt: (uri: vscode.Uri) => Drawing | undefined) {}

  paint(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const drawing = this.drawingAt(editor.document.uri);
      // A new text takes a moment to reach its document, and is painted then.
      if (drawing?.text !== splitLines(editor.document.getText()).join("\n")) continue;
      const blocks = [...drawing.blocks.values()];
      const words = blocks.flatMap((block) => changedWords(editor.document, block));
      editor.options = { lineNumbers: vscode.TextEditorLineNumbersStyle.Off }; // They are not the file's.
      this.removed.paint(
        editor,
        blocks.flatMap(({ start, removed }) => lines(start, removed)),
        words.map(([old]) => old),
      );
      this.added.paint(
        editor,
        blocks.flatMap(({ start, removed, added }) => lines(start + removed, added)),
        words.map(([, changed]) => changed),
      );
    }
  }

  dispose(): void {
    this.subscriptions.dispose();
  }
}

/** The theme's colours for one side of a diff, and a sign in the margin. */
class Style {
  private readonly line: vscode.TextEditorDecorationType;
  private readonly words: vscode.TextEditorDecorationType;

  constructor(side: "removed" | "inserted", sign: string) {
    const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path d="${sign}" stroke="gray" stroke-width="1.5"/></svg>`;
    this.line = vscode.window.createTextEditorDecorationType({
      isWholeLine: true,
      backgroundColor: new vscode.ThemeColor(`diffEditor.${side}LineBackground`),
      overviewRulerColor: new vscode.ThemeColor(`diffEditor.${side}TextBackground`),
      overviewRulerLane: vscode.OverviewRulerLane.Full,
      gutterIconPath: vscode.Uri.parse(`data:image/svg+xml;base64,${btoa(icon)}`),
      gutterIconSize: "contain",
    });
    this.words = vscode.window.createTextEditorDecorationType({
      backgroundColor: new vscode.ThemeColor(`diffEditor.${side}TextBackground`),
    });
  }

  paint(editor: vscode.TextEditor, lines: vscode.Range[], words: vscode.Range[]): void {
    editor.setDecorations(this.line, lines);
    editor.setDecorations(this.words, words);
  }

  dispose(): void {
    this.line.dispose();
    this.words.dispose();
  }
}

function lines(first: number, count: number): vscode.Range[] {
  return count ? [new vscode.Range(first, 0, first + count - 1, 0)] : [];
}

/** Where each old line differs from its new one, in a hunk that has as many of both. */
function changedWords(document: vscode.TextDocument, block: Block): [vscode.Range, vscode.Range][] {
  return Array.from({ length: block.removed === block.added ? block.added : 0 }, (_, index) => {
    const old = document.lineAt(block.start + index);
    const changed = document.lineAt(block.start + block.removed + index);
    const shortest = Math.min(old.text.length, changed.text.length);
    let [head, tail] = [0, 0];
    while (head < shortest && old.text[head] === changed.text[head]) head++;
    while (head + tail < shortest && old.text.at(-1 - tail) === changed.text.at(-1 - tail)) tail++;
    const middle = ({ lineNumber, text }: vscode.TextLine): vscode.Range =>
      new vscode.Range(lineNumber, head, lineNumber, text.length - tail);
    return [middle(old), middle(changed)];
  });
}
