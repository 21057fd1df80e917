// Tells typing from reviewing. In a file, the review's keys insert a line and delete a word, so the review
// has them only from when the user asks for it until they type or click in the text.
import * as vscode from "vscode";
import { isUserFile } from "../buffers/documents";
import { subscriptions } from "../subscriptions";

const PAUSE_MS = 3000;

export class Keyboard {
  private lent = false;
  private lastUse = -Infinity;
  private readonly hint = vscode.window.createStatusBarItem(
    "tenon.reviewKeys",
    vscode.StatusBarAlignment.Left,
  );

  constructor() {
    const { Keyboard: byKey, Mouse: byMouse } = vscode.TextEditorSelectionChangeKind;
    const modifier = process.platform === "darwin" ? "Cmd" : "Ctrl";
    this.hint.name = "Tenon Review Keys";
    this.hint.text = `${modifier}+Enter accepts, ${modifier}+Backspace rejects`;
    subscriptions.push(
      this.hint,
      vscode.window.onDidChangeTextEditorSelection(({ textEditor, kind }) => {
        if (!isUserFile(textEditor.document.uri)) return;
        if (kind === byMouse) this.giveBack();
        if (kind === byMouse || (kind === byKey && !this.lent)) this.lastUse = performance.now();
      }),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length && isUserFile(document.uri)) this.giveBack();
      }),
    );
  }

  get isLent(): boolean {
    return this.lent;
  }

  /** The user has just typed or moved the cursor, so their editor must neither scroll nor be replaced. */
  get isInUse(): boolean {
    return this.wasUsedSince(performance.now() - PAUSE_MS);
  }

  wasUsedSince(time: number): boolean {
    return this.lastUse > time;
  }

  lend(): void {
    this.set(true);
  }

  giveBack(): void {
    this.set(false);
  }

  private set(lent: boolean): void {
    if (lent === this.lent) return;
    this.lent = lent;
    if (lent) this.hint.show();
    else this.hint.hide();
    void vscode.commands.executeCommand("setContext", "tenon.inReview", lent);
  }
}
