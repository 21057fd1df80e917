// Draws a proposal in the file itself: the old lines in red, and the new ones in a box below them.
// The buffer never holds the proposal, so no save can write what the user has not accepted.
import * as vscode from "vscode";
import { addedLinesHtml, changedWords } from "./html";
import { Inset } from "./inset";
import { lineStyle, MINUS, wordStyle } from "./styles";

export interface DrawnHunk {
  /** The first old line, from 1. If there is none, the new lines go before this one. */
  line: number;
  lineCount: number;
  removed: string[];
  added: string[];
  /** The title of the box that holds the new lines. */
  label?: string;
}

export class InPlaceDiff {
  private readonly removedLines = lineStyle("removed", MINUS);
  private readonly removedWords = wordStyle("removed");
  private readonly listener = vscode.window.onDidChangeVisibleTextEditors(() => this.paint());
  private insets: Inset[] = [];
  private document: vscode.TextDocument | undefined;
  private hunks: DrawnHunk[] = [];

  /** Replaces what was drawn before. */
  draw(document: vscode.TextDocument, hunks: DrawnHunk[]): void {
    const additions = hunks.filter(({ added }) => added.length);
    const reused = document === this.document ? additions.length : 0;
    for (const inset of this.insets.splice(reused)) inset.dispose();
    this.document = document;
    this.hunks = hunks;
    this.insets = additions.map(({ line, lineCount, removed, added, label }, index) => {
      const inset = this.insets[index] ?? new Inset(document.uri);
      const lastOldLine = Math.min(line - 1 + lineCount, document.lineCount);
      inset.show(lastOldLine, label ?? "Proposed by Tenon", addedLinesHtml(removed, added));
      return inset;
    });
    this.paint();
  }

  dispose(): void {
    vscode.Disposable.from(this.removedLines, this.removedWords, this.listener, ...this.insets).dispose();
  }

  private paint(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const hunks = editor.document === this.document ? this.hunks : [];
      editor.setDecorations(this.removedLines, hunks.flatMap(oldLines));
      editor.setDecorations(this.removedWords, hunks.flatMap(oldWords));
    }
  }
}

function oldLines({ line, lineCount }: DrawnHunk): vscode.Range[] {
  return lineCount ? [new vscode.Range(line - 1, 0, line + lineCount - 2, 0)] : [];
}

function oldWords({ line, removed, added }: DrawnHunk): vscode.Range[] {
  return changedWords(removed, added).map(
    ({ start, end }, index) => new vscode.Range(line - 1 + index, start, line - 1 + index, end),
  );
}
