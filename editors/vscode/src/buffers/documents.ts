// Finds the documents and tabs that belong to the user's files.
import * as vscode from "vscode";

export const SCHEMES = ["file", "untitled"];
export const REVIEW_SCHEME = "tenon-review";
export const PROPOSAL_SCHEME = "tenon-proposal";

export function isReviewUri(uri: vscode.Uri | undefined): boolean {
  return uri?.scheme === REVIEW_SCHEME || uri?.scheme === PROPOSAL_SCHEME;
}

export function isUserFile(uri: vscode.Uri): boolean {
  return SCHEMES.includes(uri.scheme);
}

/** The server and VS Code escape URIs differently, so they are never compared as given. */
export function sameUri(one: vscode.Uri | string, other: vscode.Uri | string): boolean {
  const spelled = (uri: vscode.Uri | string): string =>
    (typeof uri === "string" ? vscode.Uri.parse(uri) : uri).toString();
  return spelled(one) === spelled(other);
}

export function findDocument(uri: string): vscode.TextDocument | undefined {
  const wanted = vscode.Uri.parse(uri);
  return vscode.workspace.textDocuments.find((document) => sameUri(document.uri, wanted));
}

export function findNotebook(uri: string): vscode.NotebookDocument | undefined {
  return vscode.workspace.notebookDocuments.find((notebook) => sameUri(notebook.uri, uri));
}

export function allTabs(): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs);
}

export function hasTab(uri: vscode.Uri | string): boolean {
  return allTabs().some((tab) => urisOf(tab).some((one) => sameUri(one, uri)));
}

/** The tabs in which this file can be edited. */
export function tabsOf(uri: vscode.Uri): vscode.Tab[] {
  return allTabs().filter((tab) => {
    const [edited] = urisOf(tab);
    return edited !== undefined && sameUri(edited, uri);
  });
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

/** Of a diff, the side that can be edited comes first. */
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
