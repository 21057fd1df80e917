// One offered edit, which holds for one version of its document.
import * as vscode from "vscode";
import { findDocument, tabsShowing } from "../buffers/documents";
import type { NextEdit } from "../protocol";
import { fitsInLine } from "./preview";

export class Offer {
  readonly id: string;
  readonly range: vscode.Range;
  readonly text: string;
  /** Says what to write at a place for which there is no text. The key then only goes there. */
  readonly note: string | undefined;
  private readonly version: number | null;
  private visited = false;
  /** Where the cursor stood when the user last asked for an offer, took one or went to one. */
  private invitation: { document: vscode.TextDocument; cursor: vscode.Position } | undefined;

  private constructor(
    readonly document: vscode.TextDocument,
    { id, range: { start, end }, text, note, textDocument }: NextEdit,
  ) {
    this.id = id;
    this.range = new vscode.Range(start.line, start.character, end.line, end.character);
    this.text = text;
    this.note = note;
    this.version = textDocument.version;
  }

  /** Returns the best of the edits whose text has not changed. */
  static first(edits: NextEdit[]): Offer | undefined {
    const offers = edits.flatMap((edit) => {
      const document = findDocument(edit.textDocument.uri);
      return document ? new Offer(document, edit) : [];
    });
    return offers.find((offer) => offer.isCurrent);
  }

  get isCurrent(): boolean {
    return !this.document.isClosed && this.document.version === this.version;
  }

  invite(document: vscode.TextDocument, cursor: vscode.Position): void {
    this.invitation = { document, cursor };
  }

  /** In a line's indentation Tab indents, unless the user is there for the offer. */
  takesTab({ document, selection, selections }: vscode.TextEditor): boolean {
    if (selections.length > 1 || !selection.isEmpty) return false;
    const cursor = selection.active;
    if (this.invitation?.document === document && this.invitation.cursor.isEqual(cursor)) return true;
    return !isIndentation(document, cursor);
  }

  isVisibleIn(editor: vscode.TextEditor): boolean {
    return editor.document === this.document && showsLine(editor, this.range.start.line);
  }

  /** Only an edit that the user can see whole is accepted. A long one shows whole in a hover at its place. */
  isSeenIn(editor: vscode.TextEditor): boolean {
    if (this.note || !this.isVisibleIn(editor)) return false;
    return fitsInLine(this.text) || (this.visited && this.range.contains(editor.selection.active));
  }

  async jump(from: vscode.TextEditor): Promise<void> {
    const { document, range } = this;
    const selection = new vscode.Selection(range.start, range.start);
    const editor =
      from.document === document
        ? from
        : await vscode.window.showTextDocument(document, { viewColumn: columnOf(document), selection });
    if (!this.isCurrent) return;
    editor.selection = selection;
    editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    this.visited = true;
    this.invite(document, range.start);
    if (!fitsInLine(this.text))
      void vscode.commands.executeCommand("editor.action.showHover", { focus: "noAutoFocus" });
  }

  /** Applies the edit as one undo step, unless a key comes first. Returns whether it is the newest change. */
  async accept(editor: vscode.TextEditor): Promise<boolean> {
    if (!this.isCurrent) return false;
    // Unlike an edit, a snippet also brings the cursor to its end, so that no key can come between the two.
    const snippet = new vscode.SnippetString().appendText(this.text);
    const options = { undoStopBefore: true, undoStopAfter: true, keepWhitespace: true };
    const { version } = this.document;
    const applied = await editor.insertSnippet(snippet, this.range, options);
    return applied && this.document.version === version + 1;
  }
}

export function isIndentation(document: vscode.TextDocument, { line, character }: vscode.Position): boolean {
  return character <= document.lineAt(line).firstNonWhitespaceCharacterIndex;
}

export function showsLine(editor: vscode.TextEditor, line: number): boolean {
  return editor.visibleRanges.some(({ start, end }) => start.line <= line && line <= end.line);
}

/** Finds a group that has the file already, and prefers one that shows it. */
function columnOf(document: vscode.TextDocument): vscode.ViewColumn | undefined {
  const tabs = tabsShowing(document.uri);
  const best = tabs.find((tab) => tab.isActive) ?? tabs.find((tab) => tab.group.isActive) ?? tabs[0];
  return best?.group.viewColumn;
}
