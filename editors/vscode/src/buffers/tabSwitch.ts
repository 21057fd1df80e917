// Opens a file's tabs beside those of another, and switches to them with no moment in which keys go nowhere.
import * as vscode from "vscode";
import { tabsOf } from "./documents";

/** Opens a tab of `target` beside each of the document's, without showing it. */
export async function openTabsBeside(old: vscode.TextDocument, target: vscode.Uri): Promise<void> {
  await runInWindow(tabsOf(old.uri).map((tab) => openCommand(target, tab, { inactive: true })));
}

/** Returns a function that shows `target` wherever the document is shown now, with the cursors of now. */
export function prepareSwitch(
  old: vscode.TextDocument,
  target: vscode.Uri,
  layout: unknown,
): () => Promise<void> {
  const switches = shownTabsOf(old).map((tab) =>
    openCommand(target, tab, viewStateOf(editorOf(old, tab.group.viewColumn))),
  );
  // Setting the layout gives the keyboard back to the editor, unless the chat or a terminal has it.
  return () => runInWindow([...switches, { command: "vscode.setEditorLayout", args: [layout] }]);
}

export function shownTabsOf(document: vscode.TextDocument): vscode.Tab[] {
  return tabsOf(document.uri).filter((tab) => tab.isActive);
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
export function editorOf(
  document: vscode.TextDocument,
  column?: vscode.ViewColumn,
): vscode.TextEditor | undefined {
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
