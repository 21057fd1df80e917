// Whether Tenon's ghost text is at the cursor, or on its way there. VS Code tells that only to key bindings.
import * as vscode from "vscode";

interface Request {
  document: vscode.TextDocument;
  version: number;
  cursor: vscode.Position;
  state: "coming" | "there";
}

export class GhostTextTracker {
  private readonly changes = new vscode.EventEmitter<void>();
  private latest: Request | undefined;
  readonly onChange = this.changes.event;

  async watch(
    document: vscode.TextDocument,
    cursor: vscode.Position,
    found: Promise<boolean>,
  ): Promise<void> {
    const request: Request = { document, version: document.version, cursor, state: "coming" };
    this.latest = request;
    this.changes.fire();
    if (await found) request.state = "there";
    else if (this.latest === request) this.latest = undefined;
    this.changes.fire();
  }

  /** Once the cursor has left the ghost text, it is gone for good. */
  stateIn({ document, selection }: vscode.TextEditor): Request["state"] | undefined {
    const { latest } = this;
    const stands = latest?.document === document && latest.version === document.version;
    if (!stands || !latest.cursor.isEqual(selection.active)) this.latest = undefined;
    return this.latest?.state;
  }

  async hide(): Promise<void> {
    this.latest = undefined;
    await vscode.commands.executeCommand("editor.action.inlineSuggest.hide");
  }
}
