// Carries the server's edit of a notebook's JSON into the open cells, and saves only what was clean.
import * as vscode from "vscode";
import { isUnsaved, isUnsavedNotebook, findDocument, sameUri } from "../buffers/documents";
import { waitForReviewToClose, type ApplyResult } from "../buffers/serverEdits";
import { EDIT_METADATA, textEditOf } from "../buffers/applyEdit";
import { withLineEndsOf } from "../buffers/disk";
import { applySplices, differencesOf, splicesOf } from "../buffers/splices";
import type { ServerRequests } from "../protocol";
import { cellFromJson, cellToJson, notebookToJson } from "./cells";
import { asVsCodeSaves, joinLines, parseNotebook, sameContent } from "./json";
import type { CellJson, NotebookJson } from "./json";
import type { NotebookBuffer } from "./notebookBuffers";
import { matchCells } from "./cellMatching";

export async function applyNotebookEdits(
  buffer: NotebookBuffer,
  { version, edits }: ServerRequests["tenon/applyEdit"][0],
): Promise<ApplyResult> {
  if (version !== buffer.version) return { applied: false };
  const { notebook, file } = buffer;
  const text = applySplices(buffer.text, splicesOf(buffer.text, edits));
  const wanted = parseNotebook(text);
  if (!wanted) throw new Error("The notebook would no longer open.");
  const asText = findDocument(notebook.uri);
  if (asText && isUnsaved(asText))
    throw new Error("It has unsaved changes both as a notebook and as text. Ask the user to close one.");

  await waitForReviewToClose();
  const wasClean = !isUnsavedNotebook(notebook);
  if (wasClean && buffer.text !== file.text) return { applied: false };
  // VS Code's save lays the whole file out in its own way, and runs formatters unless it is the active editor.
  const canSave = isActive(notebook) && asVsCodeSaves(buffer.json, file.text) === file.text;
  // After the server has written the file, VS Code makes the changed cells anew, which drops a cursor.
  if (wasClean && !canSave && !hasCursor(notebook)) {
    const byteOrderMark = file.bytes.subarray(0, file.bytes.indexOf(file.text.slice(0, 1)));
    const bytes = Buffer.concat([byteOrderMark, Buffer.from(text)]);
    return { applied: false, write: { old: file.bytes.toString("base64"), new: bytes.toString("base64") } };
  }
  if (!(await changeCells(buffer, wanted))) return { applied: false };
  // A key pressed since then is unsaved work, and stays so.
  if (wasClean && canSave && isActive(notebook) && sameContent(notebookToJson(notebook), wanted))
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  return { applied: true };
}

/** Changes the cells in one undo step, or returns false if the user has got to one of them first. */
async function changeCells(buffer: NotebookBuffer, wanted: NotebookJson): Promise<boolean> {
  const { notebook, cells } = buffer;
  const before = parseNotebook(buffer.text) ?? buffer.json;
  const origins = matchCells(before.cells, wanted.cells);
  if (notebook.isClosed || notebook.cellCount !== cells.length) return false;
  if (cells.some((cell, index) => cell.index !== index)) return false;

  // The texts go first, since VS Code refuses the whole edit if one of them has changed on the way.
  const edit = new vscode.WorkspaceEdit();
  const rewritten = [];
  for (const [index, cell] of cells.entries()) {
    const kept = wanted.cells[origins.indexOf(index)];
    if (kept && sameContent(kept.source, before.cells[index]?.source)) continue;
    if (!sameContent(cellToJson(cell), buffer.json.cells[index])) return false;
    if (kept) {
      changeSource(edit, cell.document, joinLines(kept.source));
      rewritten.push(cell);
    } else {
      // This changes nothing, but has VS Code check the version of a cell that is about to go.
      edit.insert(cell.document.uri, new vscode.Position(0, 0), "", EDIT_METADATA);
    }
  }
  const structure = replacements(notebook, origins, wanted.cells);
  if (!sameContent({ ...before, cells: [] }, { ...wanted, cells: [] })) {
    const { metadata, nbformat, nbformat_minor } = wanted;
    const whole = { ...notebook.metadata, metadata, nbformat, nbformat_minor };
    structure.push(vscode.NotebookEdit.updateNotebookMetadata(whole));
  }
  if (structure.length) edit.set(notebook.uri, structure);
  const leaving = cells.filter((_, index) => !origins.includes(index));
  const counts = new Map(rewritten.map((cell) => [cell, cellToJson(cell).execution_count]));
  if (!(await applyRemoving(edit, notebook, leaving))) return false;
  await restoreCounts(notebook, counts);
  return true;
}

/** VS Code clears the execution count of a cell whose text changes, with an edit of its own just after it. */
async function restoreCounts(
  notebook: vscode.NotebookDocument,
  counts: Map<vscode.NotebookCell, number | null | undefined>,
): Promise<void> {
  const restorations = [...counts]
    .filter(([cell, count]) => count && cell.index >= 0)
    .map(([cell, execution_count]) =>
      vscode.NotebookEdit.updateCellMetadata(cell.index, { ...cell.metadata, execution_count }),
    );
  if (restorations.length) await editNotebook(notebook, restorations);
}

async function editNotebook(notebook: vscode.NotebookDocument, edits: vscode.NotebookEdit[]): Promise<void> {
  const edit = new vscode.WorkspaceEdit();
  edit.set(notebook.uri, edits);
  await vscode.workspace.applyEdit(edit);
}

function changeSource(edit: vscode.WorkspaceEdit, document: vscode.TextDocument, source: string): void {
  for (const splice of differencesOf(document.getText(), withLineEndsOf(document, source))) {
    const { range, newText } = textEditOf(document, splice);
    edit.replace(document.uri, range, newText, EDIT_METADATA);
  }
}

/** Replaces what lies between the kept cells, from the end backwards so that the indexes hold. */
function replacements(
  notebook: vscode.NotebookDocument,
  origins: (number | undefined)[],
  wanted: CellJson[],
): vscode.NotebookEdit[] {
  const edits = [];
  let oldStart = 0;
  let newStart = 0;
  for (const [place, origin] of [...origins, notebook.cellCount].entries()) {
    if (origin === undefined) continue;
    const added = wanted.slice(newStart, place).map((cell) => cellFromJson(cell, notebook));
    if (added.length || origin > oldStart)
      edits.push(vscode.NotebookEdit.replaceCells(new vscode.NotebookRange(oldStart, origin), added));
    oldStart = origin + 1;
    newStart = place + 1;
  }
  return edits.toReversed();
}

/**
 * VS Code removes cells by their index, and checks no version. If the user has added or moved a cell while
 * the edit was on its way, it removes the wrong ones, and they are put back.
 */
async function applyRemoving(
  edit: vscode.WorkspaceEdit,
  notebook: vscode.NotebookDocument,
  leaving: vscode.NotebookCell[],
): Promise<boolean> {
  let latest: readonly vscode.NotebookDocumentContentChange[] = [];
  const listening = vscode.workspace.onDidChangeNotebookDocument((event) => {
    if (event.notebook === notebook && event.contentChanges.length) latest = event.contentChanges;
  });
  const applied = await Promise.resolve(vscode.workspace.applyEdit(edit)).finally(() => {
    listening.dispose();
  });
  const remaining = notebook.getCells();
  if (!applied || !leaving.some((cell) => remaining.includes(cell))) return applied;
  const reversals = latest.toReversed().map(({ range, addedCells, removedCells }) => {
    const added = new vscode.NotebookRange(range.start, range.start + addedCells.length);
    const removed = removedCells.map((cell) => cellFromJson(cellToJson(cell), notebook));
    return vscode.NotebookEdit.replaceCells(added, removed);
  });
  await editNotebook(notebook, reversals);
  throw new Error("The user rearranged the cells meanwhile, so none was added or removed. Read it again.");
}

function isActive(notebook: vscode.NotebookDocument): boolean {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  return input instanceof vscode.TabInputNotebook && sameUri(input.uri, notebook.uri);
}

function hasCursor(notebook: vscode.NotebookDocument): boolean {
  return notebook.getCells().some(({ document }) => document === vscode.window.activeTextEditor?.document);
}
