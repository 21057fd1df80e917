// Compares and applies in one step, and saves only what was clean.
import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { TextEdit } from "../protocol";
import { misreadAdvice, readDisk, reloaded, warnOfMisreading, withLineEndsOf } from "./disk";
import { isUsers, REVIEW_SCHEME, sameUri, urisOf } from "./documents";

const CLOSE_WAIT_MS = 500;

/** False, with nothing changed, if the text is not the one with this hash. */
export async function applyEdits(
  document: vscode.TextDocument,
  sha256: string,
  given: TextEdit[],
): Promise<boolean> {
  await reviewClosed();
  const { version, encoding } = document;
  const text = document.getText();
  if (createHash("sha256").update(text).digest("hex") !== sha256) return false;
  const edits = given.map(({ range: { start, end }, newText }) =>
    vscode.TextEdit.replace(new vscode.Range(start.line, start.character, end.line, end.character), newText),
  );
  const result = textAfter(document, edits);
  const [disk, bytes] = await Promise.all([
    readDisk(document),
    vscode.workspace.encode(result, { encoding }),
  ]);
  const fits = document.isUntitled || (await vscode.workspace.decode(bytes, { encoding })) === result;
  if (document.version !== version) return false;

  if (document.isDirty || document.isUntitled) {
    if (disk?.misread) warnOfMisreading(document);
    return editBuffer(document, edits);
  }
  if (disk?.text !== text) return false;
  if (disk.misread) throw new Error(misreadAdvice(document));
  if (!fits) throw new Error(`The file is open as ${encoding}, which cannot hold the new text.`);

  // Only the active editor can be saved without formatters. Nobody is typing in the others.
  if (!isActive(document) || withLineEndsOf(document, result) !== result) {
    const arrival = reloaded(document, result);
    await vscode.workspace.fs.writeFile(document.uri, bytes);
    if ((await arrival) || !document.isDirty) return true;
    // The user began to type before the reload, so the buffer must take the edit instead.
    await vscode.workspace.fs.writeFile(document.uri, disk.bytes);
    return false;
  }
  if (!(await editBuffer(document, edits))) return false;
  // A key pressed since then is unsaved work, and stays so.
  if (document.getText() === result && isActive(document))
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  return true;
}

/** VS Code refuses the edit if the document's version has moved on, and makes it an undo step of its own. */
function editBuffer(document: vscode.TextDocument, edits: vscode.TextEdit[]): Thenable<boolean> {
  const edit = new vscode.WorkspaceEdit();
  edit.set(document.uri, edits);
  return vscode.workspace.applyEdit(edit);
}

/** The diff of an accepted edit is closing, and the focus is on its way back to the file. */
async function reviewClosed(): Promise<void> {
  const deadline = Date.now() + CLOSE_WAIT_MS;
  const inReview = (): boolean =>
    [
      vscode.window.activeTextEditor?.document.uri,
      ...urisOf(vscode.window.tabGroups.activeTabGroup.activeTab),
    ].some((uri) => uri?.scheme === REVIEW_SCHEME);
  while (inReview() && Date.now() < deadline) await sleep(10);
}

function isActive(document: vscode.TextDocument): boolean {
  const [first, second] = urisOf(vscode.window.tabGroups.activeTabGroup.activeTab);
  // Saving a diff of two files would save both.
  const alone = first !== undefined && sameUri(first, document.uri) && !(second && isUsers(second));
  return alone && vscode.window.activeTextEditor?.document === document;
}

function textAfter(document: vscode.TextDocument, edits: vscode.TextEdit[]): string {
  const text = document.getText();
  let result = "";
  let passed = 0;
  for (const { range, newText } of edits.toSorted((a, b) => a.range.start.compareTo(b.range.start))) {
    result += text.slice(passed, document.offsetAt(range.start)) + newText;
    passed = document.offsetAt(range.end);
  }
  return result + text.slice(passed);
}
