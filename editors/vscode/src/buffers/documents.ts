// Finds the documents and tabs that belong to the user's files.
import * as vscode from "vscode";

export const SCHEMES = ["file", "untitled"];
export const CELL_SCHEME = "vscode-notebook-cell";
export const REVIEW_SCHEME = "tenon-review";
export const PROPOSAL_SCHEME = "tenon-proposal";

type AnyUri = vscode.Uri | string;

export function isReviewUri(uri: vscode.Uri | undefined): boolean {
  return uri?.scheme === REVIEW_SCHEME || uri?.scheme === PROPOSAL_SCHEME;
}

export function isUserFile(uri: vscode.Uri): boolean {
  return SCHEMES.includes(uri.scheme);
}

export function isCell(uri: vscode.Uri): boolean {
  return uri.scheme === CELL_SCHEME;
}

/** Tells whether this is text that the user types in: a file's, or a notebook cell's. */
export function isUserText(uri: vscode.Uri): boolean {
  return isUserFile(uri) || isCell(uri);
}

/** Spells a URI as VS Code does. The server escapes them differently, so they are never compared as given. */
export function uriKey(uri: AnyUri): string {
  return (typeof uri === "string" ? vscode.Uri.parse(uri) : uri).toString();
}

export function sameUri(first: AnyUri | undefined, second: AnyUri): boolean {
  return first !== undefined && uriKey(first) === uriKey(second);
}

export function findDocument(uri: AnyUri): vscode.TextDocument | undefined {
  const key = uriKey(uri);
  return vscode.workspace.textDocuments.find((document) => uriKey(document.uri) === key);
}

export function findNotebook(uri: AnyUri): vscode.NotebookDocument | undefined {
  return vscode.workspace.notebookDocuments.find((notebook) => sameUri(notebook.uri, uri));
}

export function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs);
}

/** Returns the tabs that show this file, on either side of a diff. */
export function tabsShowing(uri: AnyUri): vscode.Tab[] {
  return allTabs().filter((tab) => urisOf(tab).some((shown) => sameUri(shown, uri)));
}

export function hasTab(uri: AnyUri): boolean {
  return tabsShowing(uri).length > 0;
}

/** Returns the tabs in which this file can be edited. */
export function tabsOf(uri: vscode.Uri): vscode.Tab[] {
  return allTabs().filter((tab) => sameUri(urisOf(tab)[0], uri));
}

/** Closes tabs, and leaves the focus alone unless it is in one of their groups. */
export async function closeTabs(tabs: vscode.Tab[]): Promise<void> {
  const hasFocus = tabs.some((tab) => tab.group.isActive);
  if (tabs.length) await vscode.window.tabGroups.close(tabs, !hasFocus);
}

/** After a save during which the user typed on, `isDirty` is false until the next key. The tab knows better. */
export function isUnsaved(document: vscode.TextDocument): boolean {
  return document.isDirty || tabsOf(document.uri).some((tab) => tab.isDirty && !showsNotebook(tab));
}

export function isUnsavedNotebook(notebook: vscode.NotebookDocument): boolean {
  return notebook.isDirty || tabsOf(notebook.uri).some((tab) => tab.isDirty && showsNotebook(tab));
}

function showsNotebook({ input }: vscode.Tab): boolean {
  return input instanceof vscode.TabInputNotebook || input instanceof vscode.TabInputNotebookDiff;
}

/** Returns what a tab shows. Of a diff, the side that can be edited comes first. */
export function urisOf(tab: vscode.Tab | undefined): vscode.Uri[] {
  const input = tab?.input;
  if (input instanceof vscode.TabInputTextDiff || input instanceof vscode.TabInputNotebookDiff)
    return [input.modified, input.original];
  const single =
    input instanceof vscode.TabInputText ||
    input instanceof vscode.TabInputNotebook ||
    input instanceof vscode.TabInputCustom;
  return single ? [input.uri] : [];
}

export function activeTabUris(): vscode.Uri[] {
  return urisOf(vscode.window.tabGroups.activeTabGroup.activeTab);
}
