// Makes tabs follow a file that the server has moved, with their place, cursor and unsaved text.
import { lstatSync, renameSync } from "node:fs";
import { dirname } from "node:path";
import * as vscode from "vscode";
import { messageOf } from "../notifications";
import { hasTab, findDocument, tabsOf } from "./documents";
import { transferTabs } from "./tabTransfer";
import type { ChangeHistory } from "./changeHistory";

const IN_USE = "it is on screen or has unsaved changes, and VS Code could drop keys during this move.";

/** The file is already at `target`. Gives the reason if it had to go back to `source`. */
export async function followMove(
  history: ChangeHistory,
  source: vscode.Uri,
  target: vscode.Uri,
): Promise<string | undefined> {
  if (!hasTab(source)) return undefined;
  // Keys may still be on their way from the window. Its answer to any question arrives after them.
  await vscode.commands.executeCommand("vscode.getEditorLayout");
  const inUse = tabsOf(source).filter((tab) => tab.isDirty || (tab.isActive && takesKeys(tab)));
  const isText = inUse.length > 0 && inUse.every(({ input }) => isTextInput(input));
  const document = findDocument(source);
  if (isText && document && areTwoFiles(source, target)) {
    await transferTabs(history, document, target);
    return undefined;
  }
  // Other tabs follow only when VS Code itself moves the file, so it goes back first.
  await putBack(source, target);
  if (inUse.length) return IN_USE;
  try {
    await vscode.workspace.fs.rename(source, target);
  } catch (error) {
    return messageOf(error);
  }
  return undefined;
}

/** Moves the file back at once if it can, since a save meanwhile would make it anew under its old name. */
async function putBack(source: vscode.Uri, target: vscode.Uri): Promise<void> {
  const isTaken = lstatSync(source.fsPath, { throwIfNoEntry: false }) !== undefined;
  if (isTaken || lstatSync(target.fsPath).dev !== lstatSync(dirname(source.fsPath)).dev)
    await vscode.workspace.fs.rename(target, source);
  else renameSync(target.fsPath, source.fsPath);
}

function isTextInput(input: unknown): boolean {
  return input instanceof vscode.TabInputText || input instanceof vscode.TabInputTextDiff;
}

/** The viewers of pictures, sounds and films take no keys. */
function takesKeys({ input }: vscode.Tab): boolean {
  const viewers = ["imagePreview.previewEditor", "vscode.audioPreview", "vscode.videoPreview"];
  return !(input instanceof vscode.TabInputCustom && viewers.includes(input.viewType));
}

/** The old name may still lead to the file where case is ignored, or be a link that a save would follow. */
function areTwoFiles(source: vscode.Uri, target: vscode.Uri): boolean {
  const old = lstatSync(source.fsPath, { throwIfNoEntry: false });
  const onlyCaseDiffers = source.fsPath.toLowerCase() === target.fsPath.toLowerCase();
  return !old || (old.isFile() && !onlyCaseDiffers);
}
