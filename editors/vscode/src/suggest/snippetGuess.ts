// Guesses whether the user is filling in a snippet, where Tab goes to the next placeholder.
// Only a key binding can ask VS Code. So the guess chooses a label's words, and never what a key does.
import * as vscode from "vscode";
import { subscriptions } from "../subscriptions";

/** Text that was inserted at once. Its distances from the document's ends hold while the user types in it. */
interface Insertion {
  document: vscode.TextDocument;
  lengthBefore: number;
  lengthAfter: number;
}

export class SnippetGuess {
  private insertion: Insertion | undefined;
  private isInside = false;

  constructor() {
    subscriptions.push(
      vscode.workspace.onDidChangeTextDocument((event) => this.changed(event)),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => this.moved(textEditor)),
    );
  }

  /** A snippet leaves the cursor inside its text, where typing, a paste and a completion leave it behind. */
  isActiveIn(editor: vscode.TextEditor): boolean {
    return this.isInside && this.insertion?.document === editor.document;
  }

  private changed({ document, contentChanges, reason }: vscode.TextDocumentChangeEvent): void {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document !== document || this.isActiveIn(editor) || reason !== undefined) return;
    // Any other change is an import that a completion has added above.
    const [last, ...above] = contentChanges.toSorted(
      (first, second) => second.rangeOffset - first.rangeOffset,
    );
    if (!last) return;
    const shift = above.reduce((sum, { text, rangeLength }) => sum + text.length - rangeLength, 0);
    const lengthBefore = last.rangeOffset + shift;
    const lengthAfter = lengthOf(document) - lengthBefore - last.text.length;
    this.isInside = false;
    // A pair of brackets, or a line break between them, also leaves the cursor inside.
    this.insertion = /\w/.test(last.text) ? { document, lengthBefore, lengthAfter } : undefined;
  }

  private moved({ document, selection }: vscode.TextEditor): void {
    if (document !== this.insertion?.document) return;
    const { lengthBefore, lengthAfter } = this.insertion;
    const cursor = document.offsetAt(selection.start);
    this.isInside = lengthBefore <= cursor && cursor < lengthOf(document) - lengthAfter;
    if (!this.isInside) this.insertion = undefined;
  }
}

function lengthOf(document: vscode.TextDocument): number {
  return document.offsetAt(new vscode.Position(document.lineCount, 0));
}
