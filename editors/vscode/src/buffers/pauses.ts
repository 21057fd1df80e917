// Whether the user has stopped working in a file.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { sameUri } from "./documents";

const PAUSE_MS = 4000; // longer than one between two words
const PATIENCE_MS = 3000; // for a pause to begin

export class Pauses {
  private touched = 0; // when the active editor last changed in any way
  private readonly subscriptions = vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor((editor) => this.touch(editor?.document)),
    vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => this.touch(textEditor.document)),
    vscode.workspace.onDidChangeTextDocument(({ document }) => this.touch(document)),
  );

  /** Waits for a pause, or for the user to leave the file. False if they work on in it. */
  async waitFor(uri: vscode.Uri): Promise<boolean> {
    const latest = Date.now() + PATIENCE_MS;
    const isBusy = (): boolean => isInFront(uri) && Date.now() < this.touched + PAUSE_MS;
    do {
      while (isBusy()) {
        if (this.touched > latest) return false;
        await sleep(50);
      }
      await caughtUp();
    } while (isBusy());
    return true;
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private touch(document: vscode.TextDocument | undefined): void {
    if (document && isInFront(document.uri)) this.touched = Date.now();
  }
}

/** Keys may still be on their way from the window. Its answer to any question arrives after them. */
async function caughtUp(): Promise<void> {
  await vscode.commands.executeCommand("vscode.getEditorLayout");
}

export function isInFront(uri: vscode.Uri): boolean {
  const editor = vscode.window.activeTextEditor;
  return editor !== undefined && sameUri(editor.document.uri, uri);
}
