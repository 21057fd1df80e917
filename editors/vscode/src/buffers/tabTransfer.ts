// Hands the tabs of a text file that has moved over to its new name, while the user may be typing in it.
//
// When VS Code moves a file, there is a moment in which keys go nowhere. So both documents are open here for
// a while: the tab switches in one step, and what was typed into the old document follows afterwards.
import { existsSync, unlinkSync } from "node:fs";
import * as vscode from "vscode";
import { waitUntil } from "../async";
import { notify } from "../notifications";
import { readDisk } from "./disk";
import { isUnsaved, tabsOf } from "./documents";
import type { ChangeHistory } from "./changeHistory";
import { EDIT_METADATA } from "./applyEdit";
import { differenceAroundCursor, mergeTyping, type TextAndCursor } from "./typingMerge";
import { differenceOf } from "./splices";

const SAVE_WAIT_MS = 10_000;

/** The file is already at `target`, and `old` is the document of its former name. */
export async function transferTabs(
  history: ChangeHistory,
  old: vscode.TextDocument,
  target: vscode.Uri,
): Promise<void> {
  const fresh = await vscode.workspace.openTextDocument(target, { encoding: old.encoding });
  const layout = await vscode.commands.executeCommand("vscode.getEditorLayout");
  await runInWindow(tabsOf(old.uri).map((tab) => openCommand(target, tab, { inactive: true })));

  const oldEditor = editorOf(old);
  const typing = (): TextAndCursor => ({
    text: old.getText(),
    cursor: oldEditor ? old.offsetAt(oldEditor.selection.active) : 0,
  });
  const copied = typing();
  const switches = tabsOf(old.uri)
    .filter((tab) => tab.isActive)
    .map((tab) => openCommand(target, tab, viewStateOf(editorOf(old, tab.group.viewColumn))));
  // A save since the move has made the old file anew, with text that the new one lacks.
  if (isUnsaved(old) || existsSync(old.uri.fsPath)) await setText(fresh, copied.text, old.eol);
  const version = fresh.version;
  // Setting the layout gives the keyboard back to the editor, unless the chat or a terminal has it.
  await runInWindow([...switches, { command: "vscode.setEditorLayout", args: [layout] }]);

  const late = typing();
  if (!(await addLateKeys(history, fresh, version, copied, late)) || old.getText() !== late.text)
    return warn(old, "Your last keys are still in its old tab, so copy them from there.");
  const wasSavedMeanwhile = !isUnsaved(old) && existsSync(old.uri.fsPath);
  if (wasSavedMeanwhile && fresh.isDirty && fresh.getText() === late.text) await fresh.save();
  await discard(old, wasSavedMeanwhile);
}

interface Command {
  command: string;
  args: unknown[];
}

/** The window runs these one after the other, with no round trip between them for a key to fall into. */
async function runInWindow(commands: Command[]): Promise<void> {
  if (commands.length) await vscode.commands.executeCommand("runCommands", { commands });
}

/** Opens the file beside this tab. It is the command behind `vscode.open`, which `runCommands` can reach. */
function openCommand(uri: vscode.Uri, tab: vscode.Tab, options: object): Command {
  const place = { index: tab.group.tabs.indexOf(tab) + 1, pinned: true, sticky: tab.isPinned };
  const all = { ...place, ...options, preserveFocus: true, override: "default" };
  return { command: "_workbench.open", args: [uri, [tab.group.viewColumn - 1, all]] };
}

/** Finds the document's editor in that column, or else the active one, or else any. A diff's has no column. */
function editorOf(document: vscode.TextDocument, column?: vscode.ViewColumn): vscode.TextEditor | undefined {
  const { activeTextEditor, visibleTextEditors } = vscode.window;
  const editors = [activeTextEditor, ...visibleTextEditors].filter((editor) => editor?.document === document);
  return editors.find((editor) => column !== undefined && editor?.viewColumn === column) ?? editors[0];
}

/** Returns the cursors and the scroll position of an editor, as the window counts them. */
function viewStateOf(editor: vscode.TextEditor | undefined): object {
  if (!editor) return {};
  const toWindowPosition = ({ line, character }: vscode.Position): object => ({
    lineNumber: line + 1,
    column: character + 1,
  });
  const cursorState = editor.selections.map(({ anchor, active, isEmpty }) => ({
    inSelectionMode: !isEmpty,
    selectionStart: toWindowPosition(anchor),
    position: toWindowPosition(active),
  }));
  const top = editor.visibleRanges[0]?.start ?? editor.selection.start;
  const viewState = { firstPosition: toWindowPosition(top), firstPositionDeltaTop: 0, scrollLeft: 0 };
  return { viewState: { cursorState, viewState, contributionsState: {} } };
}

/** Adds the late keys in the first pause of the typing. Returns false if their place is gone by then. */
async function addLateKeys(
  history: ChangeHistory,
  fresh: vscode.TextDocument,
  version: number,
  copied: TextAndCursor,
  late: TextAndCursor,
): Promise<boolean> {
  if (late.text === copied.text && late.cursor === copied.cursor) return true;
  if (history.textAt(fresh, version) !== copied.text) return late.text === copied.text;
  for (;;) {
    const tried = fresh.version;
    const steps = history.since(fresh, version)?.map(({ splices }) => splices);
    const wanted = steps && mergeTyping(copied, late, steps, fresh.getText());
    if (!wanted) return false;
    const { text, cursor } = wanted;
    const isApplied =
      cursor === undefined
        ? await setText(fresh, text, fresh.eol)
        : await setTextAndCursor(fresh, { text, cursor });
    if (isApplied) return true;
    if (fresh.version === tried) return false;
  }
}

/**
 * Changes the text and the cursor in one step. Returns false if a key came first.
 * Setting a selection cannot be refused, so it would split the keys that it crosses. A snippet's edit can.
 */
async function setTextAndCursor(document: vscode.TextDocument, wanted: TextAndCursor): Promise<boolean> {
  const { start, end, text } = differenceAroundCursor(document.getText(), wanted);
  const snippet = new vscode.SnippetString()
    .appendText(text.slice(0, wanted.cursor - start))
    .appendTabstop(0)
    .appendText(text.slice(wanted.cursor - start));
  const range = new vscode.Range(document.positionAt(start), document.positionAt(end));
  const replacement = vscode.SnippetTextEdit.replace(range, snippet);
  replacement.keepWhitespace = true;
  const edit = new vscode.WorkspaceEdit();
  edit.set(document.uri, [[replacement, EDIT_METADATA]]);
  return vscode.workspace.applyEdit(edit);
}

/** Replaces the text with the smallest edit. Returns false if a key came first. */
async function setText(
  document: vscode.TextDocument,
  wanted: string,
  eol: vscode.EndOfLine,
): Promise<boolean> {
  if (document.getText() === wanted) return true;
  const { start, end, text } = differenceOf(document.getText(), wanted);
  const edit = new vscode.WorkspaceEdit();
  const range = new vscode.Range(document.positionAt(start), document.positionAt(end));
  edit.replace(document.uri, range, text, EDIT_METADATA);
  if (document.eol !== eol) edit.set(document.uri, [vscode.TextEdit.setEndOfLine(eol)]);
  return vscode.workspace.applyEdit(edit);
}

/** Only a saved document closes without a question. The file that a save makes anew is removed again. */
async function discard(old: vscode.TextDocument, wasSaved: boolean): Promise<void> {
  if (isUnsaved(old) || wasSaved) {
    // Saves of the user's may still be running. The added space shows when this one, the last, is through.
    await setText(old, `${old.getText()} `, old.eol);
    await old.save();
    const isOnDisk = async (): Promise<boolean> =>
      (await readDisk(old))?.text === old.getText() && !isUnsaved(old);
    if (!(await waitUntil(isOnDisk, SAVE_WAIT_MS)))
      return warn(old, "Its old tab could not be closed, and may have left a copy.");
    unlinkSync(old.uri.fsPath);
  }
  await vscode.window.tabGroups.close(tabsOf(old.uri), true);
}

function warn(old: vscode.TextDocument, problem: string): void {
  void notify("Warning", `Tenon: ${vscode.workspace.asRelativePath(old.uri)} has moved. ${problem}`);
}
