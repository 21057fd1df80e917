// Whether Tenon's ghost text or the completion list is at the cursor. VS Code tells that only to key
// bindings, so it is inferred from the requests for ghost text.
import * as vscode from "vscode";

export interface GhostTextRequest {
  document: vscode.TextDocument;
  cursor: vscode.Position;
  /** The completion list is open, and the text is to follow its highlighted item. */
  forList: boolean;
  found: Promise<boolean>;
}

interface Watched extends GhostTextRequest {
  version: number;
  state: "coming" | "there" | "none";
}

export class GhostTextTracker {
  private readonly changes = new vscode.EventEmitter<void>();
  // VS Code keeps these two apart as well. When the list closes, it shows the plain answer again unasked.
  private plain: Watched | undefined;
  private forList: Watched | undefined;
  readonly onChange = this.changes.event;

  async watch(request: GhostTextRequest): Promise<void> {
    const watched: Watched = { ...request, version: request.document.version, state: "coming" };
    this.forList = request.forList ? watched : undefined;
    if (!request.forList) this.plain = watched;
    this.changes.fire();
    watched.state = (await request.found) ? "there" : "none";
    this.changes.fire();
  }

  stateIn(editor: vscode.TextEditor): Watched["state"] {
    this.forgetOutdated(editor);
    return (this.forList ?? this.plain)?.state ?? "none";
  }

  isListOpenIn(editor: vscode.TextEditor): boolean {
    this.forgetOutdated(editor);
    return this.forList !== undefined;
  }

  listClosed(): void {
    this.forList = undefined;
    this.changes.fire();
  }

  /** Closes both the ghost text and the list. */
  async hide(): Promise<void> {
    this.plain = undefined;
    this.forList = undefined;
    const commands = ["editor.action.inlineSuggest.hide", "hideSuggestWidget"];
    await Promise.all(commands.map((command) => vscode.commands.executeCommand(command)));
  }

  /** Once the cursor has left the ghost text or the list, it is gone for good. */
  private forgetOutdated({ document, selection }: vscode.TextEditor): void {
    const stands = (watched: Watched | undefined): boolean =>
      watched?.document === document &&
      watched.version === document.version &&
      watched.cursor.isEqual(selection.active);
    if (!stands(this.plain)) this.plain = undefined;
    if (!stands(this.forList)) this.forList = undefined;
  }
}
