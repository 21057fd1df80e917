// Asks for an inline edit, follows the server's state of each, and forwards the user's verdict.
import * as vscode from "vscode";
import { findDocument, isCell, isUserText } from "../buffers/documents";
import { plainRange } from "../intelligence/symbols";
import { notify } from "../notifications";
import type { InlineEditState } from "../protocol";
import type { Server } from "../server";
import { registerCommand, subscriptions } from "../subscriptions";
import { OpenEdit } from "./openEdit";

const ROOM_LINES = 12; // that a small edit's box takes

export class InlineEdits {
  private readonly edits = new Map<string, OpenEdit>();
  /** The last instruction that came to nothing. The next input starts with it. */
  private draft = "";
  private target: OpenEdit | undefined; // of the keys that accept and reject
  private atCursor: OpenEdit | undefined; // which the key that asks refines

  constructor(private readonly server: Server) {
    registerCommand("tenon.inlineEdit.ask", () => this.ask());
    this.registerAction("refine", (edit) => this.refine(edit));
    this.registerAction("accept", ({ state }) => server.execute("tenon.acceptEdit", { id: state.id }));
    this.registerAction("reject", (edit) => this.reject(edit));
    server.on("tenon/inlineEdit", (state) => this.update(state));
    server.onState(() => this.dropAll());
    subscriptions.push(
      vscode.window.onDidChangeActiveTextEditor(() => this.draw()),
      vscode.window.onDidChangeTextEditorSelection(() => this.draw()),
      vscode.window.onDidChangeTextEditorVisibleRanges(() => this.draw()),
    );
  }

  /** A button names its edit, and a key does not. */
  private registerAction(name: string, act: (edit: OpenEdit) => Promise<unknown>): void {
    registerCommand(`tenon.inlineEdit.${name}`, async (id?: string) => {
      const edit = id === undefined ? this.target : this.edits.get(id);
      if (!edit) return;
      // A clicked button has the focus, and is about to go.
      if (id !== undefined && !isCell(edit.document.uri)) await vscode.window.showTextDocument(edit.document);
      await act(edit);
    });
  }

  /**
   * A busy or remote extension host hears of a key late, and what is typed meanwhile would replace the selection.
   * So the key bindings first open VS Code's own quick input, with a text that matches nothing, and ours takes
   * its place. Their plain twins are there for the menus, which show only a command's own key.
   */
  private async ask(): Promise<void> {
    if (this.atCursor) return this.refine(this.atCursor);
    const editor = editorToEdit();
    const isWriting = editor.selection.isEmpty;
    const prompt = await askForInstruction(
      isWriting ? "Write at the Cursor" : "Edit the Selection",
      isWriting ? "Say what to write" : "Say what to change",
      this.draft,
      (typed) => (this.draft = typed),
    );
    if (prompt) await this.start(editor, prompt);
  }

  private async start(editor: vscode.TextEditor, prompt: string): Promise<void> {
    this.draft = prompt;
    // The selection is read only now, since it has followed any change that came meanwhile.
    const { document, selection } = editor;
    const uri = document.uri.toString();
    await this.server.execute("tenon.edit", { uri, range: plainRange(selection), prompt, preview: true });
    this.draft = "";
    if (editor.selection.isEqual(selection)) makeRoom(editor);
  }

  private async refine(edit: OpenEdit): Promise<void> {
    const prompt = await askForInstruction(
      edit.state.status === "failed" ? "Try the Edit Again" : "Refine the Edit",
      "Say what else to change",
      edit.draft,
      (typed) => (edit.draft = typed),
    );
    if (!prompt) return;
    const { id, message } = edit.state;
    // An acceptance that was still on its way has closed the edit, so the instruction is for a new one.
    if (!this.edits.has(id)) return this.start(editorToEdit(), prompt);
    const isRetry = message !== "" && prompt === edit.state.prompt;
    await this.server.execute("tenon.refineEdit", { id, prompt: isRetry ? "" : prompt });
  }

  private async reject(edit: OpenEdit): Promise<void> {
    this.draft = edit.state.prompt;
    await this.server.execute("tenon.rejectEdit", { id: edit.state.id });
  }

  private update(state: InlineEditState): void {
    const document = findDocument(state.uri);
    if (document && state.status !== "closed") {
      const edit = this.edits.get(state.id) ?? new OpenEdit(document, state);
      this.edits.set(state.id, edit);
      edit.update(state);
    } else {
      this.drop(state.id);
      if (state.message) void notify("Information", `Tenon: ${state.message}`);
    }
    this.draw();
  }

  private drop(id: string): void {
    this.edits.get(id)?.dispose();
    this.edits.delete(id);
  }

  private dropAll(): void {
    if (!this.edits.size) return;
    for (const [id, edit] of this.edits) {
      this.draft = edit.state.prompt;
      this.drop(id);
    }
    this.draw();
    void notify("Warning", "Tenon: The server restarted, so the inline edit is gone. Ask for it again.");
  }

  private draw(): void {
    this.aimKeys();
    for (const edit of this.edits.values())
      edit.draw({ verdictKeys: edit === this.target, refineKey: edit === this.atCursor });
  }

  /** Points the keys at the nearest edit that the user can see. */
  private aimKeys(): void {
    const editor = vscode.window.activeTextEditor;
    const target = editor && this.nearestVisible(editor);
    const atCursor = editor && target?.contains(editor.selection) ? target : undefined;
    if (target === this.target && atCursor === this.atCursor) return;
    this.target = target;
    this.atCursor = atCursor;
    void vscode.commands.executeCommand("setContext", "tenon.inlineEdit", Boolean(target));
    void vscode.commands.executeCommand("setContext", "tenon.inlineEditAtCursor", Boolean(atCursor));
  }

  private nearestVisible(editor: vscode.TextEditor): OpenEdit | undefined {
    const { line } = editor.selection.active;
    const visible = [...this.edits.values()].filter((edit) => edit.isVisibleIn(editor));
    return visible.toSorted((first, second) => first.distanceTo(line) - second.distanceTo(line))[0];
  }
}

function editorToEdit(): vscode.TextEditor {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !isUserText(editor.document.uri))
    throw new Error("Open a file and select the code to change.");
  if (editor.selections.length > 1) throw new Error("An inline edit takes one selection. Select less.");
  return editor;
}

/** Ends the selection, which the next key would replace, and scrolls if the new lines would be out of sight. */
function makeRoom(editor: vscode.TextEditor): void {
  const { start, end, isEmpty } = editor.selection;
  if (!isEmpty) editor.selection = new vscode.Selection(start, start);
  const top = editor.visibleRanges[0]?.start.line ?? 0;
  const bottom = editor.visibleRanges.at(-1)?.end.line ?? 0;
  const isLow = end.line - top > ROOM_LINES && bottom - end.line < ROOM_LINES;
  if (isLow || start.line < top) editor.revealRange(editor.selection, vscode.TextEditorRevealType.InCenter);
}

/** Returns the instruction, or undefined on Escape. `onDraft` gets what is typed, so that none is lost. */
async function askForInstruction(
  title: string,
  placeHolder: string,
  value: string,
  onDraft: (typed: string) => void,
): Promise<string | undefined> {
  const validateInput = (typed: string): undefined => void onDraft(typed);
  const answer = await vscode.window.showInputBox({
    title: `Tenon: ${title}`,
    placeHolder,
    value,
    validateInput,
  });
  if (answer !== undefined) onDraft(answer);
  return answer?.trim();
}
