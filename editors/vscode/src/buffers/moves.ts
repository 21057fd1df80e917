// Tabs follow a file, with their place, cursor and unsaved text, only when VS Code itself moves it.
import { chmodSync, lstatSync, renameSync, unlinkSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { hasExtension } from "../intelligence/languages";
import { messageOf } from "../notices";
import { hasTab, isUnsaved, loaded } from "./documents";
import { isInFront, type Pauses } from "./pauses";

const REOPEN_WAIT_MS = 5000;
const TYPING =
  "the user is typing in it, and VS Code drops keys while it moves a file. " +
  "Do your other work first, and then try again or ask the user.";
const UNSAVED =
  "it has unsaved changes, and VS Code would let its language extension rewrite other files. " +
  "Ask the user to save it.";

/**
 * The file is already at `target`. It goes back, so that VS Code can move it.
 * Gives the reason if it has to stay there.
 */
export async function followMove(
  pauses: Pauses,
  source: vscode.Uri,
  target: vscode.Uri,
): Promise<string | undefined> {
  if (!hasTab(source)) return undefined;
  await putBack(source, target);
  if (!(await pauses.waitFor(source))) return TYPING;
  const document = loaded(source.toString());
  const unsaved = document !== undefined && isUnsaved(document);
  // Only a workspace edit carries unsaved text along, and it makes extensions offer to update imports.
  if (unsaved && hasExtension(document.languageId)) return UNSAVED;
  const inFront = isInFront(source);
  try {
    if (!(unsaved && (await moveUnsaved(source, target)))) await vscode.workspace.fs.rename(source, target);
  } catch (error) {
    return messageOf(error);
  }
  if (inFront) await restoreFocus(target);
  return undefined;
}

/** At once and not through the window, since a save meanwhile makes the file anew under its old name. */
async function putBack(source: vscode.Uri, target: vscode.Uri): Promise<void> {
  const moved = lstatSync(target.fsPath);
  const saved = lstatSync(source.fsPath, { throwIfNoEntry: false });
  // Where case is ignored, both names may be one file.
  const alike = source.fsPath.toLowerCase() === target.fsPath.toLowerCase();
  if (saved && !alike && moved.isFile() && loaded(source.toString())) {
    chmodSync(source.fsPath, moved.mode);
    return unlinkSync(target.fsPath);
  }
  if (saved || moved.dev !== lstatSync(dirname(source.fsPath)).dev)
    await vscode.workspace.fs.rename(target, source);
  else renameSync(target.fsPath, source.fsPath);
}

function moveUnsaved(source: vscode.Uri, target: vscode.Uri): Thenable<boolean> {
  const edit = new vscode.WorkspaceEdit();
  edit.renameFile(source, target);
  return vscode.workspace.applyEdit(edit);
}

/**
 * VS Code reopens the file without the keyboard. An extension cannot tell where that was, but setting the
 * layout gives it to the active editor only if nothing else, such as the chat or a terminal, has it.
 */
async function restoreFocus(uri: vscode.Uri): Promise<void> {
  const layout = await vscode.commands.executeCommand("vscode.getEditorLayout");
  const deadline = Date.now() + REOPEN_WAIT_MS;
  while (!isInFront(uri) && Date.now() < deadline) await sleep(10);
  if (isInFront(uri)) await vscode.commands.executeCommand("vscode.setEditorLayout", layout);
}
