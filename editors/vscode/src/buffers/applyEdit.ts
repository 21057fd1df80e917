// Brings an edit into a buffer in which the user may be typing.
import * as vscode from "vscode";
import { withLineEndsOf } from "./disk";
import { withoutVersionCheck } from "./unversionedEdit";
import type { ChangeHistory } from "./changeHistory";
import { applySplices, guardInside, invertSplices, rebaseEdits, splicesOf } from "./splices";
import type { GuardedEdit, Splice } from "./splices";

const TIMEOUT_MS = 2000; // Then the server merges anew, and can be cancelled.
/** Without a label, VS Code trims an edit in a worker after its check, and a key can get in between. */
export const EDIT_METADATA = { label: "Tenon", needsConfirmation: false };

/** Changes, and the version of the document that they count from. */
export interface PendingEdit {
  version: number;
  edits: GuardedEdit[];
}

/** Moves the edits to the document as it is now. Returns undefined if the user got there first. */
export function rebase(
  history: ChangeHistory,
  document: vscode.TextDocument,
  pending: PendingEdit,
): GuardedEdit[] | undefined {
  const steps = history.since(document, pending.version)?.map(({ splices }) => splices);
  return steps && rebaseEdits(pending.edits, steps);
}

/** Applies the edits as one undo step. Returns false if the buffer is left without them. */
export async function applyWhileTyping(
  history: ChangeHistory,
  document: vscode.TextDocument,
  pending: PendingEdit,
  deadline = Date.now() + TIMEOUT_MS,
): Promise<boolean> {
  let typing = pending.version !== document.version;
  while (Date.now() < deadline && !document.isClosed) {
    const rebased = rebase(history, document, pending);
    if (!rebased) return false;
    pending = { version: document.version, edits: rebased };
    const edits = rebased.map((splice) => textEditOf(document, splice));
    const unversioned = typing ? withoutVersionCheck(document, edits) : undefined;
    if (await send(unversioned ?? { uri: document.uri, edits }))
      return !unversioned || keepIfInPlace(history, document, pending, edits);
    typing = pending.version !== document.version;
    if (!typing && !unversioned) return false;
  }
  return false;
}

export function textEditOf(document: vscode.TextDocument, { start, end, text }: Splice): vscode.TextEdit {
  const range = new vscode.Range(document.positionAt(start), document.positionAt(end));
  return vscode.TextEdit.replace(range, withLineEndsOf(document, text));
}

function send({ uri, edits }: { uri: vscode.Uri; edits: vscode.TextEdit[] }): Thenable<boolean> {
  const whole = new vscode.WorkspaceEdit();
  for (const { range, newText } of edits) whole.replace(uri, range, newText, EDIT_METADATA);
  return vscode.workspace.applyEdit(whole);
}

/** Guards miss a user who jumps elsewhere and deletes, all within a round trip. The edit is then taken back. */
async function keepIfInPlace(
  history: ChangeHistory,
  document: vscode.TextDocument,
  { version, edits }: PendingEdit,
  sent: vscode.TextEdit[],
): Promise<boolean> {
  let before = history.textAt(document, version) ?? "";
  let wanted: GuardedEdit[] | undefined = edits;
  for (const step of history.since(document, version) ?? []) {
    const after = applySplices(before, step.splices);
    const made = splicesOf(before, sent);
    if (applySplices(before, made) === after) {
      if (wanted && withLineEndsOf(document, applySplices(before, wanted)) === after) return true;
      // Only typing inside the edit's own text stops this.
      const undo = { version: step.to, edits: invertSplices(before, made).map(guardInside) };
      if (await applyWhileTyping(history, document, undo, Infinity)) return false;
      throw new Error(
        "It crossed the user's own change of those lines, and may be misplaced. Read the file again.",
      );
    }
    wanted &&= rebaseEdits(wanted, [step.splices]);
    before = after;
  }
  return false;
}
