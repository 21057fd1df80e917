// Colours the server's hunks. VS Code's diff editor would line the texts up in its own way, and so show
// other changes than those that the buttons decide.
import * as vscode from "vscode";
import { REVIEW_SCHEME } from "../buffers/documents";
import { differenceOf, splitLines } from "../buffers/splices";
import { lineStyle, MINUS, PLUS, wordStyle } from "../diff/styles";
import { subscriptions } from "../subscriptions";
import type { Block, Drawing } from "./drawing";

export class HunkDecorations {
  private readonly removedLines = lineStyle("removed", MINUS);
  private readonly addedLines = lineStyle("inserted", PLUS);
  private readonly removedWords = wordStyle("removed");
  private readonly addedWords = wordStyle("inserted");

  constructor(private readonly drawingAt: (uri: vscode.Uri) => Drawing | undefined) {
    subscriptions.push(
      vscode.Disposable.from(this.removedLines, this.addedLines, this.removedWords, this.addedWords),
      vscode.window.onDidChangeVisibleTextEditors(() => this.paint()),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (document.uri.scheme === REVIEW_SCHEME) this.paint();
      }),
    );
  }

  paint(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const drawing = this.drawingAt(editor.document.uri);
      // A new text takes a moment to reach its document, and is painted then.
      if (drawing?.text !== splitLines(editor.document.getText()).join("\n")) continue;
      const oldLines = drawing.blocks.flatMap(({ start, removed }) => lines(start, removed));
      const newLines = drawing.blocks.flatMap(({ start, removed, added }) => lines(start + removed, added));
      const { oldWords, newWords } = changedWords(editor.document, drawing.blocks);
      editor.options = { lineNumbers: vscode.TextEditorLineNumbersStyle.Off }; // They are not the file's.
      editor.setDecorations(this.removedLines, oldLines);
      editor.setDecorations(this.removedWords, oldWords);
      editor.setDecorations(this.addedLines, newLines);
      editor.setDecorations(this.addedWords, newWords);
    }
  }
}

function lines(first: number, count: number): vscode.Range[] {
  return count ? [new vscode.Range(first, 0, first + count - 1, 0)] : [];
}

/** Finds where each old line differs from its new one, in the hunks that have as many of both. */
function changedWords(
  document: vscode.TextDocument,
  blocks: Block[],
): Record<"oldWords" | "newWords", vscode.Range[]> {
  const oldWords = [];
  const newWords = [];
  for (const block of blocks.filter(({ removed, added }) => removed === added)) {
    for (let oldLine = block.start; oldLine < block.start + block.removed; oldLine++) {
      const newLine = oldLine + block.removed;
      const { start, end, text } = differenceOf(document.lineAt(oldLine).text, document.lineAt(newLine).text);
      oldWords.push(new vscode.Range(oldLine, start, oldLine, end));
      newWords.push(new vscode.Range(newLine, start, newLine, start + text.length));
    }
  }
  return { oldWords, newWords };
}
