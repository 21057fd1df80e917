// Applies the server's edits, and saves only what was clean.
import { createHash } from "node:crypto";
import * as vscode from "vscode";
import { waitUntil } from "../async";
import type { ServerRequests, TextEdit } from "../protocol";
import { misreadAdvice, readDisk, warnOfMisreading, withLineEndsOf } from "./disk";
import { activeTabUris, isReviewUri, isUnsaved, isUserFile, sameUri } from "./documents";
import type { ChangeHistory } from "./changeHistory";
import { rebase, applyWhileTyping, type PendingEdit } from "./applyEdit";
import { offsetsIn, applySplices, type GuardedEdit } from "./splices";

const CLOSE_WAIT_MS = 500;

export type ApplyResult = ServerRequests["tenon/applyEdit"][1];

/** Nothing is applied if the user has touched the edits' lines, or those next to them. */
export async function applyEdits(
  history: ChangeHistory,
  document: vscode.TextDocument,
  { version, sha256, edits, save }: ServerRequests["tenon/applyEdit"][0],
): Promise<ApplyResult> {
  const base = history.textAt(document, version);
  if (base === undefined || createHash("sha256").update(base).digest("hex") !== sha256)
    return { applied: false };
  const pending = { version, edits: guardedEditsOf(base, edits) };
  await waitForReviewToClose();
  if (save === false || isUnsaved(document) || document.isUntitled)
    return editUnsaved(history, document, pending);
  return editAndSave(history, document, pending);
}

async function editUnsaved(
  history: ChangeHistory,
  document: vscode.TextDocument,
  pending: PendingEdit,
): Promise<ApplyResult> {
  void readDisk(document).then((disk) => disk?.misread && warnOfMisreading(document));
  return { applied: await applyWhileTyping(history, document, pending) };
}

async function editAndSave(
  history: ChangeHistory,
  document: vscode.TextDocument,
  pending: PendingEdit,
): Promise<ApplyResult> {
  const guardedEdits = rebase(history, document, pending);
  if (!guardedEdits) return { applied: false };
  const { version, encoding } = document;
  const text = document.getText();
  const result = applySplices(text, guardedEdits);
  const [disk, bytes] = await Promise.all([
    readDisk(document),
    vscode.workspace.encode(result, { encoding }),
  ]);
  const fits = (await vscode.workspace.decode(bytes, { encoding })) === result;

  if (isUnsaved(document)) return editUnsaved(history, document, pending);
  if (document.version !== version) return { applied: false };
  if (disk?.text !== text) return { applied: false };
  if (disk.misread) throw new Error(misreadAdvice(document));
  if (!fits) throw new Error(`The file is open as ${encoding}, which cannot hold the new text.`);

  // Only the active editor can be saved without formatters. The server writes the others, under its lock.
  if (!isActive(document) || withLineEndsOf(document, result) !== result)
    return { applied: false, write: { old: base64(disk.bytes), new: base64(bytes) } };
  if (!(await applyWhileTyping(history, document, pending))) return { applied: false };
  // A key pressed since then is unsaved work, and stays so.
  if (document.getText() === result && isActive(document))
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  return { applied: true };
}

function base64(bytes: Uint8Array): string {
  return Buffer.from(bytes).toString("base64");
}

/** Each edit guards its lines and one on each side. */
function guardedEditsOf(base: string, edits: TextEdit[]): GuardedEdit[] {
  const offset = offsetsIn(base);
  const guardedEdits = edits.map(({ range: { start, end }, newText }) => {
    const wholeLines = start.character === 0 && end.character === 0 && /(^|\n)$/.test(newText);
    return {
      start: offset(start),
      end: offset(end),
      text: newText,
      from: offset({ line: Math.max(start.line - 1, 0), character: 0 }),
      to: offset({ line: wholeLines ? end.line : end.line + 1, character: Infinity }),
    };
  });
  return guardedEdits.toSorted((first, second) => first.start - second.start);
}

/** The review of an accepted edit is closing, and the focus is on its way back to the file. */
export async function waitForReviewToClose(): Promise<void> {
  const inReview = (): boolean =>
    [vscode.window.activeTextEditor?.document.uri, ...activeTabUris()].some(isReviewUri);
  await waitUntil(() => !inReview(), CLOSE_WAIT_MS, 10);
}

function isActive(document: vscode.TextDocument): boolean {
  const [edited, original] = activeTabUris();
  // Saving a diff of two files would save both.
  const alone = sameUri(edited, document.uri) && !(original && isUserFile(original));
  return alone && vscode.window.activeTextEditor?.document === document;
}
