// Draws a proposal in the file itself: the old lines in red, and the new ones in a box below them.
// The buffer never holds the proposal, so no save can write what the user has not accepted.
import * as vscode from "vscode";
import { actionsHtml, addedLinesHtml, changedWords, noteHtml, type Action } from "./html";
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
  /** A sentence and buttons, which stand below the new lines. */
  note?: string;
  actions?: Action[];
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
    const unused = this.insets;
    const canReuse = document === this.document;
    this.insets = [];
    this.document = document;
    this.hunks = hunks;
    let shift = 0;
    for (const { line, lineCount, removed, added, label, note = "", actions = [] } of hunks) {
      const pages = addedLinesHtml(removed, added, line + shift);
      shift += added.length - lineCount;
      const lastPage = (pages.pop() ?? "") + noteHtml(note) + actionsHtml(actions);
      if (!lastPage) continue;
      const inset = (canReuse ? unused.shift() : undefined) ?? new Inset(document);
      const lastOldLine = Math.min(line - 1 + lineCount, document.lineCount);
      const commands = actions.map(({ command }) => command);
      inset.show(lastOldLine, label ?? "Proposed by Tenon", [...pages, lastPage], commands);
      this.insets.push(inset);
    }
    for (const inset of unused) inset.dispose();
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
