// Whether Tenon's ghost text is at the cursor, or on its way there. VS Code tells that only to key bindings.
import * as vscode from "vscode";

export class GhostText {
  private readonly changes = new vscode.EventEmitter<void>();
  private latest: { document: vscode.TextDocument; version: number; cursor: vscode.Position } | undefined;
  readonly onChange = this.changes.event;

  async watch(
    document: vscode.TextDocument,
    cursor: vscode.Position,
    found: Promise<boolean>,
  ): Promise<void> {
    const request = (this.latest = { document, version: document.version, cursor });
    this.changes.fire();
    if ((await found) || this.latest !== request) return;
    this.latest = undefined;
    this.changes.fire();
  }

  /** Once the cursor has left it, it is gone for good. */
  isIn({ document, selection }: vscode.TextEditor): boolean {
    const { latest } = this;
    const stands = latest?.document === document && latest.version === document.version;
    if (!stands || !latest.cursor.isEqual(selection.active)) this.latest = undefined;
    return this.latest !== undefined;
  }

  async hide(): Promise<void> {
    this.latest = undefined;
    await vscode.commands.executeCommand("editor.action.inlineSuggest.hide");
  }

  dispose(): void {
    this.changes.dispose();
  }
}
