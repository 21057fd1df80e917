// Keeps VS Code's saves of a file apart from the instant in which the server moves it.
//
// VS Code looks at a file once more after writing it, and reports "Failed to save" if it has gone by then.
import * as vscode from "vscode";
import { waitUntil } from "../async";
import { subscriptions } from "../subscriptions";

const FINISH_WAIT_MS = 4000; // A save that fails or is cancelled reports no end.
const HOLD_MS = 1000; // VS Code waits 1.5 seconds for an extension before it saves.

export class RunningSaves {
  private readonly running = new WeakSet<vscode.TextDocument>();
  /** For each document that is about to move, the time until which its saves are held. */
  private readonly heldUntil = new WeakMap<vscode.TextDocument, number>();

  constructor() {
    subscriptions.push(
      vscode.workspace.onWillSaveTextDocument((event) => event.waitUntil(this.admit(event.document))),
      vscode.workspace.onDidSaveTextDocument((document) => this.running.delete(document)),
    );
  }

  /** Waits for the document's running save to end, and briefly holds the next one, until `resume`. */
  async pause(document: vscode.TextDocument): Promise<void> {
    this.heldUntil.set(document, Infinity);
    await waitUntil(() => !this.running.has(document), FINISH_WAIT_MS, 10);
    this.heldUntil.set(document, Date.now() + HOLD_MS);
  }

  resume(document: vscode.TextDocument): void {
    this.heldUntil.delete(document);
  }

  private async admit(document: vscode.TextDocument): Promise<void> {
    // VS Code runs a document's saves one after the other, so the one before is over.
    this.running.delete(document);
    await waitUntil(() => (this.heldUntil.get(document) ?? 0) <= Date.now(), HOLD_MS, 10);
    this.running.add(document);
  }
}
