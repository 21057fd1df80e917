// What the user has open, sees and has not saved.
import * as vscode from "vscode";
import { plainRange } from "../intelligence/symbols";
import type { Notifications } from "../protocol";
import { subscriptions } from "../subscriptions";
import { allTabs, isUnsaved, isUnsavedNotebook, isUserFile, urisOf } from "./documents";

type EditorState = Notifications["tenon/editorState"];

export function editorState(): EditorState {
  const { activeTextEditor: active, tabGroups } = vscode.window;
  const focused = active && isUserFile(active.document.uri) ? active : undefined;
  const { textDocuments, notebookDocuments } = vscode.workspace;
  const unsaved = [...textDocuments.filter(isUnsaved), ...notebookDocuments.filter(isUnsavedNotebook)];
  return {
    // Not `visibleTextEditors`, which keeps the files of a multi-file diff after it has closed.
    visibleFiles: uniqueUserFiles([
      ...(focused ? [focused.document.uri] : []),
      ...tabGroups.all.flatMap((group) => urisOf(group.activeTab)),
    ]),
    openTabs: uniqueUserFiles(allTabs().flatMap(urisOf)),
    unsaved: uniqueUserFiles(unsaved.map(({ uri }) => uri)),
    cursor: focused && { uri: focused.document.uri.toString(), line: focused.selection.active.line },
    selection: focused && selectionOf(focused),
    cells: cellsUpTo(active?.document),
    focused: vscode.window.state.focused,
  };
}

/** Returns the URIs of a notebook's cells, from the first up to the one with this document. */
function cellsUpTo(document: vscode.TextDocument | undefined): string[] {
  const cells = vscode.window.activeNotebookEditor?.notebook.getCells() ?? [];
  const index = cells.findIndex((cell) => cell.document === document);
  return cells.slice(0, index + 1).map((cell) => cell.document.uri.toString());
}

function selectionOf({ document, selection }: vscode.TextEditor): EditorState["selection"] {
  return selection.isEmpty ? undefined : { uri: document.uri.toString(), range: plainRange(selection) };
}

export function onEditorState(listener: () => void): void {
  const { window, workspace } = vscode;
  subscriptions.push(
    window.tabGroups.onDidChangeTabs(listener),
    window.tabGroups.onDidChangeTabGroups(listener),
    window.onDidChangeActiveTextEditor(listener),
    window.onDidChangeNotebookEditorSelection(listener),
    window.onDidChangeWindowState(listener),
    window.onDidChangeTextEditorSelection(
      ({ textEditor }) => isUserFile(textEditor.document.uri) && listener(),
    ),
    workspace.onDidChangeTextDocument(({ document }) => isUserFile(document.uri) && listener()),
    workspace.onDidOpenTextDocument(listener),
    workspace.onDidOpenNotebookDocument(listener),
    workspace.onDidCloseNotebookDocument(listener),
    workspace.onDidSaveNotebookDocument(listener),
  );
}

function uniqueUserFiles(uris: vscode.Uri[]): string[] {
  return [...new Set(uris.filter(isUserFile).map((uri) => uri.toString()))];
}
